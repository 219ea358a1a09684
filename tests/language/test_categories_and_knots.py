"""`cut`, declared levels, written knots, and the functions that came with them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from running import advice, estimates, last, least_squares, names, notes, random_table, values
from scipy.special import expit, logit

TABLE = random_table(["x", "z", "y"], rows=60).assign(
    size=["small", "large", "medium"] * 20, fold=[1, 1, 2, 2, 3] * 12
)
X = TABLE.x.to_numpy()
ORDER = '["small", "medium", "large"]'


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("plogis(x)", expit(X)),
        ("logit(1 / (2 + x^2))", logit(1 / (2 + X**2))),
        ("pmin(x, z, 0)", TABLE[["x", "z"]].min(axis=1).clip(upper=0)),
        ("pmax(x, 0.5)", X.clip(min=0.5)),
        ("sin(2 * pi * x)", np.sin(2 * np.pi * X)),
    ],
)
def test_functions(expression, expected):
    assert_allclose(values(expression, TABLE), expected, atol=1e-12)


def test_a_column_called_pi_keeps_its_name():
    assert_allclose(values("pi + 0", TABLE.rename(columns={"x": "PI"})), X)


def test_cut_is_closed_on_the_right_and_open_at_the_ends():
    table = pd.DataFrame({"x": [0, 9, 10, 10.5, 100, 101, 500], "y": [1, 2, 3, 5, 7, 10, 14]})

    result = last("fit y ~ 0 + cut(x, [100, 10])", table)

    assert [name.partition(")[")[2] for name in names(result)] == [
        "(-Inf,10]]",
        "(10,100]]",
        "(100,Inf]]",
    ]
    assert_allclose(estimates(result), [2, 6, 12])
    assert_allclose(result.predict(pd.DataFrame({"x": [10, np.nan, 1e9]})), [2, np.nan, 12])


@pytest.mark.parametrize(
    "spec",
    [f"fit y ~ factor(size, levels = {ORDER})", f"let s = factor(size, {ORDER}); fit y ~ s"],
)
def test_declared_levels_give_the_order(spec):
    means = TABLE.groupby("size").y.mean()[["small", "medium", "large"]].to_numpy()

    assert_allclose(estimates(last(spec, TABLE)), [means[0], *(means[1:] - means[0])])


def test_declared_levels_order_a_response():
    result = last(f"fit factor(size, levels = {ORDER}) ~ x", TABLE)

    assert result.outcome.classes == ("small", "medium", "large")


def test_a_value_that_is_not_listed_is_missing_and_the_report_says_so():
    result = last('fit y ~ factor(size, levels = ["small", "large"])', TABLE)

    assert result.rows_used == 40
    assert "`medium`" in notes(result, "levels-unlisted")


def test_written_knots_span_the_truncated_powers():
    basis = [X, X**2, X**3, (X + 0.5).clip(min=0) ** 3, (X - 0.5).clip(min=0) ** 3]
    expected = np.column_stack([np.ones(60), *basis]) @ least_squares(TABLE.y, *basis)

    assert_allclose(last("fit y ~ bs(x, knots = [-0.5, 0.5])", TABLE).predict(TABLE), expected)


def test_a_natural_spline_with_its_knot_at_the_median_is_that_of_two_df():
    written = last(f"fit y ~ ns(x, knots = [{np.median(X)}])", TABLE)

    assert_allclose(estimates(written), estimates(last("fit y ~ ns(x, 2)", TABLE)))


def test_a_fold_may_lack_the_rows_beyond_a_knot():
    knot = np.sort(X)[-2:].mean()

    result = last(f"compare y ~ ns(x, knots = [0, {knot}]) by cv(folds = fold)", TABLE)

    assert result.winner.failure is None


def test_only_braces_make_candidates_of_these_lists():
    result = last("compare y ~ cut(z, [0, 1]) + ns(x, knots = {[0], [0, 1]}) by aic", TABLE)

    assert [each.parameters for each in result.candidates] == [5, 6]


def test_a_logit_response_is_compared_on_the_shares_own_scale():
    table = TABLE.assign(share=expit(3 * X + TABLE.y / 10))

    assert "logit" in last("compare {share, logit(share)} ~ x by aic", table).winner.label


@pytest.mark.parametrize(
    ("terms", "words"),
    [
        ("cut(x, 3)", "needs a list of breaks"),
        ("cut(x, [1, 1])", "twice"),
        ("cut(size, [1])", "needs numbers"),
        ('cut(x, [0], labels = ["a"])', "makes 2 intervals"),
        ("ns(x, knots = [50])", "not inside the range"),
        ("ns(x, 3, knots = [0])", "needs no `df`"),
        ('factor(size, levels = ["small", "medium", "larg"])', "leave out `large`"),
        ('factor(size, levels = ["small", "medium", "Large"])', "did you mean `large`"),
        ('factor(size, levels = c("small", "large"))', "written out"),
    ],
)
def test_refusals(terms, words):
    assert words in advice(f"fit y ~ {terms}", TABLE)
