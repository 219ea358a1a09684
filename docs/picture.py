"""Draws the README's picture: the top of the whole report of the README's own example.

Run `python docs/picture.py`, with the `test` extra and Chromium installed.
"""

import os
import re
import shutil
from io import BytesIO
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

import evalspec

PROJECT = Path(__file__).resolve().parent.parent


def report_html() -> str:
    readme = (PROJECT / "README.md").read_text(encoding="utf-8")
    (spec,) = re.findall(r"(?s)```eval\n(.*?)```", readme)
    os.chdir(PROJECT)
    return evalspec.run(spec.replace("[verdict]", "[table, figures]")).to_html()


def screenshot(html: str) -> bytes:
    """From the table to the end of the first row of figures."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1000, "height": 2000})
        page.set_content(html)
        top, bottom = page.evaluate("""() => {
            const box = (selector) => document.querySelector(selector).getBoundingClientRect();
            return [box("table").top, box("figure:has(svg)").bottom];
        }""")
        return page.screenshot(
            clip={"x": 0, "y": top - 12, "width": 1000, "height": bottom - top + 12}
        )


if __name__ == "__main__":
    picture = Image.open(BytesIO(screenshot(report_html()))).convert("RGB")
    picture.quantize(128).save(PROJECT / "docs" / "picture.png", optimize=True)
