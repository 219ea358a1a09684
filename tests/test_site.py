"""The site shows the tables and headings that GitHub does. The two read Markdown differently."""

import re
import shutil
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from mkdocs.commands.build import build
from mkdocs.config import load_config

PROJECT = Path(__file__).parent.parent
PAGES = sorted((PROJECT / "docs").glob("*.md"))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Built with plain fences, so that no block runs. Being strict, it fails on a broken link."""
    docs, site = tmp_path_factory.mktemp("docs"), tmp_path_factory.mktemp("site")
    shutil.copytree(PROJECT / "docs", docs, dirs_exist_ok=True)
    for page in PAGES:
        text = re.sub(r"```eval.*", "```text", page.read_text(encoding="utf-8"))
        text = re.sub(r"(?s)<!-- evalspec:result.*?<!-- evalspec:end -->", "", text)
        (docs / page.name).write_text(text, encoding="utf-8")
    folders = {"docs_dir": str(docs), "site_dir": str(site)}
    build(load_config(str(PROJECT / "mkdocs.yml"), plugins=[], strict=True, **folders))
    return docs, site


def outline(html):
    return re.findall(r"<(h[1-6]|table|tr)\b", html)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_no_table_or_heading_is_garbled(site, page):
    docs, folder = site
    built = folder / ("index.html" if page.stem == "index" else f"{page.stem}/index.html")
    article = re.search(r"(?s)<article.*</article>", built.read_text(encoding="utf-8"))[0]
    on_github = MarkdownIt().enable("table").render((docs / page.name).read_text(encoding="utf-8"))

    assert outline(article) == outline(on_github)
    for html in (article, on_github):
        prose = re.sub(r"(?s)<pre.*?</pre>", "", html)
        assert not re.findall(r"(?m)(?:^|<p>|<td>)(?:#+ |\| ).*", prose)  # Left as Markdown.
        assert not re.findall(r"<td>[^<]*`.*|.*\\\|.*", prose)  # A bar in a cell.
