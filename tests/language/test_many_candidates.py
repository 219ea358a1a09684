"""`subsets`, `drop_one`, `average`, named terms, and the labels that they give."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from running import advice, estimates, last, least_squares
from tables_for_models import scores, simulated

import evalspec

TABLE = simulated()


def labels(right_side, before=""):
    result = last(f"{before}\ncompare y ~ {right_side} by cv(2)", TABLE)
    return [each.label for each in result.candidates]


@pytest.mark.parametrize(
    ("right_side", "expected"),
    [
        ("subsets(x * kind)", ["1", "x", "kind", "x + kind", "x + kind + x:kind"]),
        ("w + subsets(x + z)", ["w", "w + x", "w + z", "w + x + z"]),
        ("subsets(poly(x, 1..2))", ["1", "poly(x, 1)", "1 (2)", "poly(x, 2)"]),
        ("drop_one(x * z)", ["x + z + x:z", "without x", "without z", "without x:z"]),
        ("knn(drop_one(x + z), 9)", ["knn(x + z, 9)", "without x", "without z"]),
        ("{drop_one(x), knn(drop_one(x))}", ["x", "x, without x", "knn(x)", "knn(x), without x"]),
        ("{1, x} + {1, z}", ["1", "z", "x", "x + z"]),
        ("x * {1, z}", ["x", "x * z"]),
        ("lasso(x + {1, z}, 0.1)", ["lasso(x, 0.1)", "lasso(x + z, 0.1)"]),
        # In none of these is the 1 empty.
        ("0 + x + {1, z}", ["0 + x + 1", "0 + x + z"]),
        ("x - {1, z}", ["x - 1", "x - z"]),
        ("log(w + {1, 2})", ["log(w + 1)", "log(w + 2)"]),
        ("given(x + {1, 2})", ["given(x + 1)", "given(x + 2)"]),
        ("1 + {x, z}", ["1 + x", "1 + z"]),
    ],
)
def test_labels(right_side, expected):
    assert labels(right_side) == expected


@pytest.mark.parametrize(
    ("short", "spelled_out"),
    [
        ("subsets(x * kind)", "{1, x, kind, x + kind, x * kind}"),
        ("drop_one(x * kind + z)", "{x * kind + z, kind + z, x + z, x * kind, x + kind + z}"),
        ("tree(drop_one(x + z), 2)", "{tree(x + z, 2), tree(z, 2), tree(x, 2)}"),
        ("choose(subsets(x + w), by = bic)", "choose({1, x, w, x + w}, by = bic)"),
        ("w + average(subsets(x))", "average({w, w + x})"),
        ("base * kind", "(x + ns(z, 2)) * kind"),
        ("more - base", "w"),
        ("forward(more)", "forward(x + ns(z, 2) + w)"),
        ("drop_one(base)", "{x + ns(z, 2), ns(z, 2), x}"),
    ],
)
def test_it_is_short_for(short, spelled_out):
    above = "terms base = x + ns(z, 2); terms more = base + w"
    found, expected = (
        scores(f"{above}; compare y ~ {each} by cv(3)", TABLE) for each in (short, spelled_out)
    )

    assert_allclose(found, expected)


def test_named_terms_keep_their_name_unless_they_make_candidates():
    above = "terms base = x + z; terms curve = poly(x, 1..2)"

    assert labels("base + {1, w}", above) == ["base", "base + w"]
    assert labels("curve", above) == ["poly(x, 1)", "poly(x, 2)"]


def test_terms_is_still_a_columns_name_and_bootstrap_takes_named_terms():
    spec = "terms b = terms + z\nbootstrap coef from y ~ b with reps = 20\nfit y ~ b"

    result = last(spec, TABLE.rename(columns={"x": "terms"}))

    assert_allclose(estimates(result), least_squares(TABLE.y, TABLE.x, TABLE.z))


@pytest.mark.parametrize(("by", "price"), [("aic", 2), ("bic", np.log(80))])
def test_average_weighs_predictions_by_the_criterion(by, price):
    fitted, criteria = [], []
    for columns in ([TABLE.x], [TABLE.x, TABLE.z], [TABLE.x, TABLE.w]):
        fitted.append(np.column_stack([np.ones(80), *columns]) @ least_squares(TABLE.y, *columns))
        criteria.append(80 * np.log(((TABLE.y - fitted[-1]) ** 2).sum()) + price * len(columns))
    expected = np.average(fitted, axis=0, weights=np.exp(-np.array(criteria) / 2))

    result = last(f"fit y ~ average(x + {{1, z, w}}, by = {by})", TABLE)

    assert_allclose(result.predict(TABLE), expected)


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("let v[1..30] = normal(0, 1); compare y ~ subsets(v1..v30)", "candidates"),
        ("compare y ~ drop_one(forest(x + z))", "forest(drop_one(a + b))"),
        ("compare y ~ subsets(x + offset(z))", "outside it"),
        ("compare y ~ drop_one(x + z) + subsets(w)", "cannot share a formula"),
        ("compare y ~ log(subsets(x + z))", "not a function of numbers"),
        ("compare y ~ average({x, tree(x)})", "`tree(x)` has none"),
        ("compare y ~ average({x, z}, by = cv)", "`aicc`"),
        ("terms a = x + z; fit y ~ log(a)", "no column named `a`"),
        ("terms a = x;" + "terms a = a + a;" * 40, "limit"),
    ],
)
def test_refusals(spec, words):
    assert words in advice(spec, TABLE)


@pytest.mark.parametrize("terms", ["drop_one(x + w) by aic", "knn(drop_one(x + w)) by cv"])
def test_the_verdict_says_which_terms_matter(terms):
    report = evalspec.run(f"compare y ~ {terms}", simulated(n=400))

    text = " ".join(report.to_text().replace("`", "").split())

    assert "x matters: predictions are clearly worse without it; dropping w alone" in text
