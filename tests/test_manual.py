"""The manual's examples that are not live blocks run, and its claims are no luck of the seed."""

import html
import re
import shutil
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import evalspec

PROJECT = Path(__file__).parent.parent


def text_of(page):
    return (PROJECT / "docs" / page).read_text(encoding="utf-8")


def blocks_of(page, language):
    tokens = MarkdownIt().parse(text_of(page))
    return [token.content for token in tokens if token.type == "fence" and token.info == language]


def test_the_python_examples_run_in_order(tmp_path, monkeypatch):
    shutil.copytree(PROJECT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)

    exec("\n".join(blocks_of("python.md", "python")), {})

    assert "poly(city_mpg, 5)" in Path("cars.html").read_text(encoding="utf-8")


def test_the_translations_from_r_and_scikit_learn_run():
    text = html.unescape(re.sub("</?code>", "`", text_of("from-r.md")))
    specs = re.findall(r"`((?:fit|compare|bootstrap) [^`]+)` \|$", text, re.M)

    report = evalspec.run("\n".join(specs), PROJECT / "examples" / "autos.csv")

    assert len(report.results) >= len(specs) > 0


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_the_claims_about_criteria_hold_under_other_seeds(seed, monkeypatch):
    monkeypatch.chdir(PROJECT / "docs")

    report = evalspec.run("\n".join(blocks_of("criteria.md", "eval")), seed=seed)

    assert report.results
    assert [(each.claim, each.found) for each in report.unmet] == []
