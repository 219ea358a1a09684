"""Reports as a browser shows them."""

import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright
from report import made_up

import evalspec

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.eval"))
# A desktop in the light and a phone in the dark cover both widths and both sets of colours.
# Of axe's rules, only two depend on either.
SCREENS = [
    (1280, "light", {}),
    (360, "dark", {"runOnly": ["color-contrast", "scrollable-region-focusable"]}),
]
OVERFLOWS = """[...document.querySelectorAll(".evalspec-scroll")].map(
    each => each.scrollWidth > each.clientWidth + 1)"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        path = shutil.which("chromium") or playwright.chromium.executable_path
        if not Path(path).exists():
            stop = pytest.fail if os.environ.get("EVALSPEC_REQUIRE_BROWSER") else pytest.skip
            stop("the browser tests need `chromium` on PATH, or `playwright install chromium`")
        yield playwright.chromium.launch(executable_path=path)


def faults(browser, html, file):
    """Whatever is wrong with a page: errors, requests, sideways scrolling, inaccessible parts."""
    file.write_text(html, encoding="utf-8")
    found = []
    with browser.new_page() as page:
        page.on("console", lambda message: found.append(message.text))
        page.on("pageerror", lambda event: found.append(event))
        page.on("request", lambda r: r.url == file.as_uri() or found.append(r.url))
        page.goto(file.as_uri())
        for width, scheme, rules in SCREENS:
            page.set_viewport_size({"width": width, "height": 800})
            page.emulate_media(color_scheme=scheme)
            if page.evaluate("document.documentElement.scrollWidth") > width:
                found.append(f"scrolls sideways at {width} pixels")
            if any(page.evaluate(OVERFLOWS)):
                found.append(f"a table overflows at {width} pixels")
            options = {"resultTypes": ["violations"], "preload": False, **rules}
            found += [
                (scheme, each["id"], each["nodes"][0]["html"])
                for each in Axe().run(page, options=options).response["violations"]
                if each["impact"] in ("serious", "critical")
            ]
    return found


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_every_example_is_a_small_accessible_page_that_needs_nothing(browser, example, tmp_path):
    html = evalspec.run(example).to_html()
    assert len(html.encode()) < 1_000_000
    assert "<script" not in html
    assert faults(browser, html, tmp_path / "report.html") == []


def test_long_labels_do_not_widen_the_page(browser, tmp_path):
    long = "a_very_long_name" * 20
    result = made_up.comparison(labels=["a", long, " + ".join("abcdefgh" * 9)], table_name=long)
    html = made_up.report(result, title=long, spec=long).to_html()
    assert faults(browser, html, tmp_path / "report.html") == []


def six_scores():
    names = ("cv", "aic", "bic", "aicc", "cp", "train")
    columns = [made_up.scored(name, [9123.4, 4021.7, 4310.2, 5e3], 40.0) for name in names]
    labels = [f"admitting_hospital_region + poly(length_of_stay, {at})" for at in range(4)]
    return made_up.comparison(*columns, labels=labels, show=("table",))


@pytest.mark.parametrize(("width", "media"), [(1280, "screen"), (360, "screen"), (680, "print")])
def test_a_wide_table_comes_in_legible_parts_that_each_name_the_rows(browser, width, media):
    with browser.new_page(viewport={"width": width, "height": 800}) as page:
        page.emulate_media(media=media)
        page.set_content(made_up.report(six_scores()).to_html())
        tables = page.locator("table:visible")
        sizes = tables.evaluate_all("all => all.map(t => parseFloat(getComputedStyle(t).fontSize))")
        assert len(sizes) > 1
        assert min(sizes) >= 10
        assert not any(page.evaluate(OVERFLOWS))
        assert tables.locator("tbody th").count() == 4 * len(sizes)
        assert tables.get_by_text("4,021.7", exact=True).count() == 4


# The words that a line breaks inside, other than at a joint such as `_`.
BROKEN_WORDS = """all => all.flatMap(cell => {
    const walker = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT), broken = [];
    while (walker.nextNode())
        for (const word of walker.currentNode.data.matchAll(/[A-Za-z]+|[0-9.]+/g)) {
            const range = new Range();
            range.setStart(walker.currentNode, word.index);
            range.setEnd(walker.currentNode, word.index + word[0].length);
            if (range.getClientRects().length > 1) broken.push(word[0]);
        }
    return broken;
})"""


@pytest.fixture(scope="module")
def large_report():
    rng = np.random.default_rng(1)
    hospitals = [f"{each} Regional General Hospital" for each in ("North", "South", "East")]
    extras = ["number_of_prior_admissions", "systolic_blood_pressure", "body_mass_index", "age"]
    table = pd.DataFrame(rng.normal(size=(90, 6)), columns=["cost", "length_of_stay", *extras])
    table = table.assign(admitting_hospital=hospitals * 30, cost=table.cost + table.age)
    base = "cost ~ admitting_hospital + ns(length_of_stay, 2)"
    spec = f"""
        fit "a": {base} vs "b": {base} + age vs "c": {base} + age + body_mass_index
        effects age, admitting_hospital
        compare {base} + {" + ".join(f"{{1, {each}}}" for each in extras)} by aic
    """
    return evalspec.run(spec, table, jobs=1).to_html()


@pytest.mark.parametrize(("width", "media"), [(1280, "screen"), (360, "screen"), (680, "print")])
def test_a_large_report_stays_readable(browser, large_report, width, media):
    with browser.new_page(viewport={"width": width, "height": 800}) as page:
        page.emulate_media(media=media)
        page.set_content(large_report)
        assert not any(page.evaluate(OVERFLOWS))
        assert page.locator("table:visible").evaluate_all(BROKEN_WORDS) == []
        fits, effects, comparison = page.locator(".evalspec-result").all()
        if width > 360:  # Long labels wrap before a table splits.
            assert fits.locator(".evalspec-table").first.locator("table:visible").count() == 1
            assert effects.locator("table:visible").count() == 1
        first = comparison.locator("tbody tr:visible").first
        assert "evalspec-winner" in first.get_attribute("class")
        assert "… + " in first.inner_text()
        assert comparison.get_by_text("stands for").count() == 1
        assert page.get_by_text("AIC: misfit").count() == 1


def test_a_short_table_stays_whole_in_print(browser):
    with browser.new_page() as page:
        page.emulate_media(media="print")
        page.set_content(made_up.report(made_up.fit(4), made_up.fit(50)).to_html())
        breaks = page.locator(".evalspec-table").evaluate_all(
            "all => all.map(each => getComputedStyle(each).breakInside)"
        )
    assert (breaks[0], "auto" in breaks) == ("avoid", True)


def test_a_table_that_must_scroll_keeps_its_rows_names(browser):
    style = "<style>.evalspec .evalspec-grid td { min-width: 600px }</style>"
    with browser.new_page(viewport={"width": 360, "height": 800}) as page:
        page.set_content(made_up.report(six_scores()).to_html() + style)
        frame = page.locator(".evalspec-scroll:visible").first
        frame.evaluate("each => each.scrollLeft = 300")
        assert frame.locator("tbody th").first.bounding_box()["x"] == frame.bounding_box()["x"]


def test_the_checks_notice_a_bad_page(browser, tmp_path):
    style = "<style>.evalspec-methods { opacity: .2; min-width: 30rem }</style>"
    html = made_up.report(made_up.fit(show=("methods",))).to_html() + style
    found = str(faults(browser, html, tmp_path / "report.html"))
    assert "scrolls sideways at 360 pixels" in found
    assert "color-contrast" in found


def test_an_embedded_figure_takes_the_pages_font_and_colour(browser):
    fragment = made_up.report(made_up.bootstrap()).html_fragment("a")
    with browser.new_page() as page:
        page.set_content(f'<body style="color: rgb(200, 210, 220); font-family: serif">{fragment}')
        style = page.locator("svg text").first.evaluate(
            "text => [getComputedStyle(text).fill, getComputedStyle(text).fontFamily]"
        )
    assert style == ["rgb(200, 210, 220)", "serif"]
