"""A false claim fails a page wherever its block stands: it is run, or refused by its line."""

import re

import pytest
from embed.pages import PAGE, write, write_curve
from embed.test_sites import mkdocs, sphinx, words
from mkdocs.exceptions import Abort

BODY = 'data "curve.csv"\nfit y ~ x with show = [table]\nexpect r2 > 2\n'
EXTENSIONS = "markdown_extensions: [admonition, attr_list, def_list, footnotes, md_in_html, {}]"
SUPERFENCES = EXTENSIONS.format("pymdownx.superfences, pymdownx.snippets")


def block(indent=0, info="eval"):
    return "".join(" " * indent + line for line in f"```{info}\n{BODY}```\n".splitlines(True))


RUN = {
    "admonition": "!!!note\n" + block(4),
    "div": "<div markdown>\n" + block() + "</div>\n",
    "div with attributes": '<div class="a" markdown="1">\n' + block() + "</div>\n",
    "definition": "Term\n:   Meaning\n\n" + block(4),
    "definition alone": "Term\n\n:   " + block(4).lstrip(),
    "footnote": "A[^1].\n\n[^1]: B\n\n" + block(4),
    "attribute": block(info="{ .eval }"),
    "attributes": block(info='{.eval #a title="hide"}'),
}
REFUSED = {
    "braces": (block(info="{eval}"), 1),
    "capital": ("A\n\n" + block(info="Eval"), 3),
    "knitr": (block(info="{eval, echo=FALSE}"), 1),
    "directive": (block(info="{evalspec}"), 1),
    "html": ("<details>\n" + block() + "</details>\n", 2),
    "in a directive": ("````{compound}\n" + block() + "````\n", 2),
}


@pytest.fixture
def docs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_curve(tmp_path / "docs/curve.csv")
    return tmp_path / "docs"


@pytest.mark.parametrize("text", RUN.values(), ids=RUN)
def test_a_block_is_run_in_any_container(docs, evalspec, caplog, text):
    page = write(docs / "index.md", text)
    with pytest.raises(Abort):
        mkdocs(docs, SUPERFENCES)
    assert "expected `r2 > 2`" in caplog.text

    write(page, text.replace("> 2", "> 0"))
    assert evalspec("render", "--in-place", page).status == 0
    assert evalspec("render", "--check", page).status == 0
    html = mkdocs(docs, SUPERFENCES)
    assert words(html).count("holds") == 1 and "```" not in html


@pytest.mark.parametrize(("text", "line"), REFUSED.values(), ids=REFUSED)
def test_what_only_looks_like_a_block_is_refused(docs, evalspec, text, line):
    status, _, err = evalspec("render", "--check", write(docs / "a.md", text))

    assert status == 2 and f"a.md:{line}:1: this block would not be run" in err


@pytest.mark.parametrize(
    ("text", "line"), [("- A\n\n" + block(6), 3), ('A\n\n--8<-- "docs/part.txt"\n', 3)]
)
def test_mkdocs_refuses_a_block_that_only_it_would_show(docs, caplog, text, line):
    write(docs / "part.txt", block())
    write(docs / "index.md", text)
    with pytest.raises(Abort):
        mkdocs(docs, SUPERFENCES)

    assert re.search(rf"index.md:{line}:\d+: .* would not be run", caplog.text)


def test_a_quoted_block_fails_nothing(docs, evalspec):
    text = f"A\n\n{block(4)}\n````md\n{block()}````\n\n<!--\n{block()}-->\n\n"
    page = write(docs / "index.md", text + block(info="evalspec"))

    assert "r2" in mkdocs(docs, SUPERFENCES)
    status, _, err = evalspec("render", "--check", page)
    assert status == 0 and "nothing was run" in err


def test_sphinx_refuses_a_mistyped_directive(docs):
    write(docs / "index.md", "# A\n\n" + block(info="{eval}"))
    write(docs / "b.rst", "B\n=\n\n.. evalspec:\n\n   fit y ~ x\n   expect r2 > 2\n\nText\n")
    site = sphinx(docs)

    assert site.status == 1
    assert "index.md:3:1: this block" in site.log and "b.rst:4:4: this block" in site.log


def test_lines_are_those_of_the_page_as_it_was_left(docs, evalspec):
    page = write(docs / "a.md", PAGE + block(info="eval hide") + block(info="eval norun"))
    status, _, err = evalspec("render", "--in-place", page)

    line = int(re.search(r"a.md:(\d+):\d+: expected", err)[1])
    assert status == 1 and page.read_text().splitlines()[line - 1] == "expect r2 > 2"
    assert "ran 2 blocks and 2 claims; 1 false; 1 block marked `norun`" in err


def test_render_takes_tables_and_a_seed(docs, evalspec):
    page = write(docs / "a.md", "```eval hide\nseed 5\nbootstrap mean from y with reps = 99\n```\n")
    shown = [evalspec("render", page, "--data", docs / "curve.csv", "--seed", n) for n in "112"]

    assert shown[0].status == 0 and shown[0].out == shown[1].out != shown[2].out
    err = evalspec("render", write(page, PAGE), "--data", f"other={docs}/curve.csv").err
    assert "no statement uses `curve.csv`" in err


@pytest.mark.parametrize("first", ["let z = log(nope)", "let z = log(x"])
def test_one_run_gives_the_mistakes_of_all_blocks(docs, evalspec, first):
    specs = [f'data "curve.csv"\n{first}', "fit y ~ z", "expect r2 > 0", "fit y ~ w", "fit y ~ ~"]
    text = "".join(f"```eval\n{spec}\n```\n`eval r2`\n" for spec in specs)
    status, _, err = evalspec("render", write(docs / "a.md", text))

    assert status == 2 and re.findall(r"a.md:(\d+):", err) == ["3", "15", "19"]
