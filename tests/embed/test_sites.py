"""Real MkDocs and Sphinx sites."""

import io
import logging
import os
import re
from collections import Counter
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from embed.pages import PAGE, SPEC, write, write_curve
from mkdocs.commands.build import build
from mkdocs.config import load_config
from mkdocs.exceptions import Abort
from sphinx.application import Sphinx
from sphinx.util.docutils import docutils_namespace, patch_docutils

NESTED = """
- In a list:

    ```eval hide
    fit y ~ x with show = [table]  # hidden-spec
    ```

```eval norun
shown-spec
```

````markdown
```eval
quoted-spec
```
````
"""
REST = "Rest\n====\n\n.. evalspec::\n\n{}\nIts BIC is ``eval round(bic, 1)``.\n".format(
    "".join(f"   {line}\n" for line in SPEC.splitlines())
)


@pytest.fixture
def docs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "docs"


def words(html):
    return re.sub(r"<(style|script).*?</\1>|<[^>]*>", "", html, flags=re.DOTALL)


def assert_sound(html, bic):
    assert f"Its BIC is {bic}." in words(html)
    assert "shown-spec" in words(html) and "quoted-spec" in words(html)
    assert "hidden-spec" not in html and "evalspec:" not in html and "norun" not in html
    assert words(html).count("Coefficients from") == 1
    assert "<svg" in html and "eval-1.svg" not in html
    assert max(Counter(re.findall(r'\sid="([^"]*)"', html)).values()) == 1


def mkdocs(docs, settings="", dirty=False, server=None):
    text = f"site_name: Site\nplugins: [search, evalspec]\n{settings}"
    config = load_config(str(write(docs.parent / "mkdocs.yml", text)), strict=not dirty)
    config.plugins.on_startup(command="build", dirty=dirty)
    try:
        build(config, dirty=dirty)
        config.plugins.on_serve(server or Mock(), config=config, builder=None)
    finally:
        config.plugins.on_shutdown()
    return (docs.parent / "site/index.html").read_text()


def sphinx(docs, builder="html", parallel=0):
    write(docs / "conf.py", "extensions = ['myst_parser', 'evalspec.embed.sphinx']")
    out, log, read = docs.parent / builder, io.StringIO(), []
    with patch_docutils(docs), docutils_namespace():
        app = Sphinx(docs, docs, out, out / ".trees", builder, None, None, log, parallel=parallel)
        app.connect("env-before-read-docs", lambda app, env, names: read.extend(names))
        app.build()
    return SimpleNamespace(status=app.statuscode, log=log.getvalue(), out=out, read=read)


@pytest.mark.parametrize(
    "settings", ["", "theme: {name: material}\nmarkdown_extensions: [pymdownx.superfences]"]
)
def test_mkdocs_shows_each_result_once_also_of_a_rendered_page(docs, evalspec, settings):
    bic = write_curve(docs / "curve.csv")
    write(docs / "index.md", PAGE + NESTED)
    assert_sound(mkdocs(docs, settings), bic)

    evalspec("render", "--in-place", docs / "index.md")
    bic = write_curve(docs / "curve.csv", seed=1)
    html = mkdocs(docs, settings)
    assert_sound(html, bic)
    index = (docs.parent / "site/search/search_index.json").read_text()
    assert html.count("--evalspec-accent:") == 1
    assert "Intercept" in index and "evalspec" not in index


@pytest.mark.parametrize(("bend", "spec", "line"), [(0, "x", 9), (1, "nope", 8)])
def test_mkdocs_fails_with_the_page_and_line(docs, caplog, bend, spec, line):
    write_curve(docs / "curve.csv", bend)
    write(docs / "index.md", "---\ntitle: T\n---\n" + PAGE.replace("(x, 1..", f"({spec}, 1.."))

    with pytest.raises(Abort), caplog.at_level(logging.ERROR):
        mkdocs(docs)

    assert f"docs/index.md:{line}:" in caplog.text


def test_mkdocs_watches_the_data_and_reruns_a_page_even_in_a_dirty_build(docs):
    write_curve(docs.parent / "data/curve.csv")
    write(docs / "index.md", PAGE.replace("curve.csv", "../data/curve.csv"))
    watched = []
    server = SimpleNamespace(watch=lambda path, **_: watched.append(os.path.realpath(path)))
    mkdocs(docs, server=server)

    bic = write_curve(docs.parent / "data/curve.csv", seed=1)
    mkdocs(docs, dirty=True)

    assert watched == [os.path.realpath(docs.parent / "data/curve.csv")]
    assert f"Its BIC is {bic}." in (docs.parent / "site/index.html").read_text()


def test_sphinx_runs_myst_rest_and_files_and_follows_the_data(docs, evalspec):
    bic = write_curve(docs / "curve.csv")
    other = write_curve(docs / "specs/curve.csv", seed=2)
    write(docs / "index.md", PAGE + NESTED + "\n```{toctree}\nrest\nfile\n```\n")
    write(docs / "rest.rst", REST)
    write(docs / "file.rst", "File\n====\n\n.. evalspec:: specs/a.eval\n\n`eval round(bic, 1)`!")
    write(docs / "specs/a.eval", SPEC)
    evalspec("render", "--in-place", docs / "index.md")

    site = sphinx(docs)
    assert (site.status, site.log) == (0, "")
    assert_sound((site.out / "index.html").read_text(), bic)
    assert f"Its BIC is {bic}." in words((site.out / "rest.html").read_text())
    assert f"{other}!" in words((site.out / "file.html").read_text())

    bic = write_curve(docs / "curve.csv", seed=1)
    os.utime(docs / "curve.csv", (0, 0))
    assert sphinx(docs).read == ["index", "rest"]
    assert f"Its BIC is {bic}." in words((site.out / "rest.html").read_text())

    write_curve(docs / "curve.csv", bend=0)
    for _ in range(2):
        site = sphinx(docs)
        assert site.status == 1
        assert "index.md:6:" in site.log and "rest.rst:8:" in site.log


def test_sphinx_fails_on_a_block_that_it_could_not_run(docs):
    fence = "```eval\nfit y ~ x\n```\n"
    write(
        docs / "index.md", f"````{{compound}}\n{fence}````\n```{{code-block}} eval\nfit y ~ x\n```"
    )

    site = sphinx(docs)

    assert site.status == 1 and site.log.count("not run") == 1 and "index.md:2:" in site.log


def test_sphinx_runs_an_included_readme_and_writes_other_formats(docs):
    bic = write_curve(docs.parent / "curve.csv")
    write(docs.parent / "README.md", PAGE)
    write(docs / "index.md", "```{include} ../README.md\n```\n")

    site = sphinx(docs, "text")

    text = (site.out / "index.txt").read_text()
    assert (site.status, site.log) == (0, "")
    assert f"Its BIC is {bic}." in text and "poly(x, 1)" in text


@pytest.mark.parametrize(
    ("directive", "message"),
    [
        (".. evalspec::\n\n   data rows(9)\n   fit y ~ ~\n", "index.rst:7:12"),
        (".. evalspec:: missing.eval\n", "index.rst:4:15: cannot read"),
        (".. evalspec:: ../../outside.eval\n", "outside the project"),
    ],
)
def test_sphinx_fails_with_the_page_and_line(docs, directive, message):
    write(docs / "index.rst", f"Title\n=====\n\n{directive}")

    site = sphinx(docs)

    assert (site.status, message in site.log) == (1, True)
