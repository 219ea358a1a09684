import json
import math
import re
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt
from report import made_up
from report.made_up import bootstrap, comparison, fit, report, scored, with_candidate
from rich.cells import cell_len

from evalspec.errors import SourceText, Span
from evalspec.presentation.prose import from_backticks, runs
from evalspec.results.common import Note
from evalspec.results.findings import Expectation, Paragraph, Section
from evalspec.statements.bootstrap.result import Estimate
from evalspec.statements.compare.result import Score
from evalspec.statements.fit.result import Coefficient

NO_FIGURES = ("verdict", "table", "methods")
AWKWARD = [
    "<script>alert(1)</script>",
    "a|b \\| c",
    "{{ 7*7 }} {% x %}",
    "$a$ and $b",
    "`tick` ``s",
    "[red]x[/red](y)",
    "# *a* _b_ ~~c~~ &amp;",
    "1. \"q\" 'r' 价格",
]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.ids, self.texts = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.ids += [value for key, value in attributes if key == "id"]

    def handle_data(self, data):
        self.texts.append(data)


def named(text, **changes):
    """A report in which a user's text stands wherever one can."""
    outcome = replace(made_up.LINEAR, response=text)
    result = comparison(labels=["a", text, "b"], outcome=outcome, table_name=text, **changes)
    return report(Section(text), Paragraph(text), result, title=text, spec=text)


def github(markdown):
    return MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown)


@pytest.mark.parametrize("text", AWKWARD)
def test_text_stays_text(text):
    plain = "q" * min(len(text), 20)  # As wide, so that tables break alike.
    awkward, tame = named(text, show=NO_FIGURES), named(plain, show=NO_FIGURES)
    for render in (lambda r: r.html_fragment("a"), lambda r: github(r.to_markdown())):
        page, expected = Page(render(awkward)), Page(render(tame))
        assert page.tags == expected.tags
        assert "".join(page.texts).count(text) == "".join(expected.texts).count(plain)
    assert f"★ {text} " in awkward.to_text()


def test_text_stays_text_in_figures():
    text = "<b>$x$ & `y`价"
    html = named(text, show=("figures",)).to_html()
    figure = Page(html[html.index("<svg") : html.rindex("</svg>")])
    assert text in figure.texts
    assert "b" not in figure.tags


def test_control_characters_are_spelled_out():
    awkward = named("a\x1b[31m\x02\x00\u202eb")
    for text in (awkward.to_text(), awkward.to_html(), awkward.to_markdown()):
        assert not re.search("[\x00-\x09\x0b-\x1f\u202e]", text)
        assert r"a\x1b[31m\x02\x00\u202eb" in text


@pytest.mark.parametrize(
    ("message", "names"),
    [
        ("`a` and (`b c`).", ["a", "b c"]),
        ("`poly(`city mpg`, 2)` failed", ["poly(`city mpg`, 2)"]),
        ("`a`b` is odd", []),
    ],
)
def test_a_note_may_name_what_has_backticks_itself(message, names):
    assert [text for text, is_name in runs(from_backticks(message)) if is_name] == names


@pytest.mark.parametrize("color", [False, True])
def test_the_terminal_report_fits_80_columns(color):
    columns = [scored(name, [3.4e7, 2.5e7, 4e19], 6e6) for name in ("aic", "bic", "cv", "train")]
    wide = comparison(*columns, labels=["x" * 300, "价格 + " * 30, "z"], statement="y " * 900)
    text = report(wide, made_up.search(), fit(), bootstrap(), title="T" * 200).to_text(color)
    assert ("\x1b[" in text) == color
    assert max(map(cell_len, re.sub(r"\x1b\[[\d;]*m", "", text).splitlines())) <= 80


def test_show_picks_and_orders_the_parts_and_notes_always_show():
    text = report(fit(show=("methods", "verdict"))).markdown_fragment(None)
    assert text.index("Methods") < text.index("explains") < text.index("5 rows were dropped")
    assert "|" not in text


def test_a_long_table_keeps_the_best_and_admits_the_cut():
    values = list(np.linspace(9, 4, 1000))
    text = report(comparison(scored("cv", values, 0.3)), fit(5000)).to_markdown()
    assert "| ★ `poly(x, 1000)` |" in text
    assert "Of 1,000 models, these are the 20" in text
    assert "Of 5,000 coefficients, these are the 60" in text


def test_a_wild_score_takes_no_digits_from_the_others():
    text = report(comparison(scored("cv", [4.31, 4.02, 3.217e15], 0.4))).to_markdown()
    assert "| **4.02** | 0.40 |" in text
    assert "| 3.2e15 |" in text


def test_markdown_does_not_change_with_rounding_error():
    def page(speck):
        exact = (Score(abs(speck) ** 2, abs(speck) ** 2, 0.0, abs(speck)), Score(None))
        line = (
            Coefficient("Intercept", speck, abs(speck), -speck, speck, 0.3 + speck * 1e14),
            Coefficient("x", 2 + speck, abs(speck), 2 - speck, 2 + speck, 0.0),
        )
        one = Estimate("cor", 1 + speck, abs(speck), speck, 1 - speck, 1.0, "bca", abs(speck))
        return report(
            with_candidate(comparison(final=None), 1, perfect=True, scores=exact),
            fit(coefficients=line, statistics={"r2": 1.0, "sigma": abs(speck)}),
            bootstrap(one),
        ).markdown_fragment(lambda svg: "figure.svg")

    assert page(0.0) == page(-4e-16)


def test_only_a_whole_report_has_a_foot():
    whole = report(fit(show=NO_FIGURES))
    for text in (whole.to_html(), whole.to_markdown()):
        assert "ab12" * 16 in text
        assert f"numpy {np.__version__}" in text
    for text in (whole.html_fragment("a"), whole.markdown_fragment(None)):
        assert "ab12" not in text
        assert "numpy" not in text


def test_a_fragment_keeps_its_ids_and_styles_to_itself():
    html = report(bootstrap(), bootstrap()).html_fragment("block-3")
    ids = Page(html).ids
    assert len(ids) == len(set(ids)) > 0
    assert all(each.startswith("block-3-") for each in ids)
    assert set(re.findall(r'(?:url\(|href=")#([\w-]+)', html)) <= set(ids)
    (css,) = re.findall("<style>(.*?)</style>", html, re.S)
    selectors = re.findall(r"([^{}]+)\{", re.sub(r":is\(.*?\)|@media.*?\{", "", css))
    assert all(s.split()[0] == ".evalspec" for each in selectors for s in each.split(","))


def test_a_false_claim_shows_in_every_format():
    claim = Expectation("cv < 4", False, "`cv` is 4.02", Span(SourceText("\nexpect cv < 4"), 1, 7))
    failed = report(fit(show=NO_FIGURES), claim)
    assert failed.unmet == [claim]
    assert "✗ The claim `cv < 4` is false: `cv` is 4.02." in failed.to_text()
    assert "is false" in failed.to_html()
    assert "is false" in failed.to_markdown()
    assert "1 false claim" in repr(failed)
    (entry,) = json.loads(failed.to_json())["expectations"]
    assert (entry["holds"], entry["line"], entry["result"]) == (False, 2, 0)


def test_json_is_strict_and_keeps_full_precision():
    scores = (Score(math.inf, math.nan), Score(np.float64(1 / 3)))
    result = with_candidate(comparison(notes=(Note("a-code", "A note."),)), 0, scores=scores)
    document = json.loads(report(result).to_json(), parse_constant=pytest.fail)
    (entry,) = document["results"]
    cv, aic = entry["candidates"][0]["scores"]
    assert (cv["criterion"], cv["metric"], cv["value"], cv["se"]) == ("cv(5)", "mse", None, None)
    assert aic["value"] == 1 / 3
    assert (entry["best"], entry["winner"]) == (["poly(x, 2)"] * 2, "poly(x, 2)")
    assert entry["notes"] == [{"code": "a-code", "message": "A note."}]


def test_the_manual_names_every_key_of_the_json():
    def keys(value):
        if isinstance(value, dict):
            yield from value
            value = [each for key, each in value.items() if key != "agreement"]
        for each in value if isinstance(value, list) else ():
            yield from keys(each)

    manual = (Path(__file__).parents[2] / "docs/json.md").read_text(encoding="utf-8")
    document = json.loads(report(made_up.search(), fit(), bootstrap()).to_json())
    assert {key for key in keys(document) if f"`{key}`" not in manual} == set()


def test_text_and_json_neither_draw_nor_compute_figures():
    script = """
import sys
from report.made_up import *
lazy = object()
done = report(comparison(final=lazy, predictions=None), fit(final=lazy, residuals=None))
done.to_json(), done.to_text(), done.markdown_fragment(None), repr(done)
print("matplotlib" in sys.modules)
"""
    folder = Path(__file__).parents[1]
    run = subprocess.run([sys.executable, "-c", script], cwd=folder, capture_output=True, text=True)
    assert (run.stdout, run.stderr) == ("False\n", "")
