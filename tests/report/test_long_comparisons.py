"""What keeps a comparison readable: its order, its axes, its captions and its plain words."""

import numpy as np
import pytest
from running import last, random_table

import evalspec
from evalspec.presentation.blocks import Figure, TableBlock
from evalspec.presentation.charts import Line
from evalspec.presentation.prose import plain
from evalspec.report.document import parts_of

TABLE = random_table("eabcd", 80).eval("y = e + c + 2 * d").eval("high = y > 0")


def parts(spec):
    return parts_of(last(spec, TABLE))


def test_a_long_table_is_ranked():
    table = next(parts("compare y ~ subsets(a + b + c + d) by aic").tables)
    scores = [float(cell.text) for cell in table.columns[1].cells]
    assert scores == sorted(scores) and table.rows[0].winner and "the best first" in table.caption


def test_a_long_sequence_keeps_its_order():
    table = next(parts("compare y ~ poly(d, 1..12) + c by aic").tables)
    assert [plain(row.label) for row in table.rows] == [f"poly(d, {n}) + c" for n in range(1, 13)]


@pytest.mark.parametrize(
    ("terms", "label", "steps"),
    [
        ("poly(d, 1..4)", "degree", [1, 2, 3, 4]),
        ("poly(c, 2) + ns(d, [2, 4, 6])", "degrees of freedom", [2, 4, 6]),
        ("knn(d, k = [3, 9, 27])", "k", [3, 9, 27]),
        ("pcr(a + c + d, 1..3)", "n in pcr(a + c + d, n)", [1, 2, 3]),
    ],
)
def test_the_one_number_that_differs_is_the_axis(terms, label, steps):
    chart = next(parts(f"compare y ~ {terms} by cv(3)").figures).chart
    line = next(each for each in chart.layers if isinstance(each, Line))
    assert (plain(chart.x.label), list(line.x)) == (label, steps)


def test_a_confusion_table_counts_each_row_once_and_captions_name_the_event():
    blocks = list(parts("compare high ~ c + d by cv(4, repeats = 3)").figures)
    table = next(each for each in blocks if isinstance(each, TableBlock))
    counts = [float(cell.text) for column in table.columns[:2] for cell in column.cells]
    assert np.sum(counts) == pytest.approx(len(TABLE), abs=0.2)
    assert "tested 3 times" in table.footnotes[0]
    captions = [plain(each.caption) for each in blocks if isinstance(each, Figure)]
    assert any(each.startswith("ROC curve for high,") for each in captions)


def test_a_bare_metric_is_named_once_in_its_caption():
    spec = "let p = plogis(d)\nlet q = plogis(c)\ncompare high ~ given({p, q}) by brier"
    assert next(parts(spec).figures).caption.count("Brier") == 1


def test_a_criterion_is_explained_once_in_a_report():
    text = evalspec.run(
        "compare y ~ {a, d} by aic\ncompare y ~ {b, c} by aic, bic", TABLE
    ).to_markdown()
    assert (text.count("AIC: misfit"), text.count("BIC: misfit")) == (1, 1)


def test_a_fit_draws_a_spline_as_a_curve_and_not_as_its_columns():
    dots, curve, *_ = parts("fit y ~ ns(d, 3) + c").figures
    assert list(map(plain, dots.chart.y.categories)) == ["c"]
    line = next(each for each in curve.chart.layers if isinstance(each, Line))
    assert plain(curve.chart.x.label) == "d"
    assert np.polyfit(line.x, line.y, 1)[0] == pytest.approx(2, abs=0.3)
