"""A level with one outcome leaves the rest of a fit as it would be without that level's rows."""

import pytest
from numpy.testing import assert_allclose
from panels import NEW, TABLE
from running import last, notes

from evalspec.learners.absorbed import many_levels

pytestmark = pytest.mark.filterwarnings("ignore:1 row of the new frame had a level")
IS_SPARSE = TABLE.firm.isin(["f003", "f004", "f005"])
ROWS = TABLE.assign(event=(TABLE.y > 0.5) * ~IS_SPARSE * 1, count=TABLE["count"] ** 2 * ~IS_SPARSE)


@pytest.mark.parametrize("fewest_absorbed", [500, 10])
@pytest.mark.parametrize(
    "model", ["event ~ x + firm as binomial(probit)", "count ~ x + firm as negbin"]
)
def test_errors_and_unseen_levels_rest_on_the_other_rows(model, fewest_absorbed, monkeypatch):
    spec = f"fit {model} with se = classical"
    rest = last(spec, ROWS[~IS_SPARSE])
    monkeypatch.setattr(many_levels, "_MANY", fewest_absorbed)
    monkeypatch.setattr(many_levels, "_VAST", fewest_absorbed)
    whole = last(spec, ROWS)

    assert notes(whole, "separation") and not notes(rest, "separation")
    assert_allclose(whole.table.se[rest.table.index], rest.table.se, rtol=1e-5)
    assert_allclose(whole.predict(NEW), rest.predict(NEW), rtol=1e-5)


@pytest.mark.parametrize("terms", ["x + firm", "forward(x + firm + kind, 2)"])
def test_a_fold_gives_an_unseen_level_the_average_of_the_finite_effects(terms):
    table = ROWS.assign(fold=(ROWS.firm > "f015") * 1)
    held_out = last(f"compare count ~ {terms} as poisson by cv(folds = fold)", table).held_out
    rest = last("fit count ~ x + firm as poisson", table[(table.fold == 0) & ~IS_SPARSE])

    with pytest.warns(UserWarning, match="average effect"):
        expected = rest.predict(table[table.fold == 1])
    assert_allclose(held_out.set_index("row").predicted[expected.index], expected, rtol=1e-6)


def test_an_absorbed_category_keeps_its_place_and_says_what_is_untested(monkeypatch):
    monkeypatch.setattr(many_levels, "_MANY", 10)
    monkeypatch.setattr(many_levels, "_VAST", 10)
    both = last("fit y ~ firm + x vs y ~ firm + x + z", TABLE)

    assert [each.name for each in both.last.fitted_terms] == ["firm", "x", "z"]
    assert "`firm` has so many levels" in notes(both, "no-nested-test")


def test_an_additive_model_averages_the_finite_effects_too():
    whole, rest = (last("fit event ~ s(x) + firm as binomial", e) for e in (ROWS, ROWS[~IS_SPARSE]))

    assert_allclose(whole.predict(NEW), rest.predict(NEW), atol=0.02)


def test_a_mixed_model_averages_the_finite_effects_too():
    model, table = "count ~ x + firm + (1 | year) as poisson", ROWS.assign(fold=ROWS.firm > "f015")
    whole, rest = (last(f"fit {model}", each) for each in (ROWS, ROWS[~IS_SPARSE]))
    assert_allclose(whole.predict(NEW), rest.predict(NEW), rtol=1e-3)

    spec = f"compare {model} by cv(folds = fold)"
    whole, rest = (last(spec, e).held_out.set_index("row") for e in (table, table[~IS_SPARSE]))
    last_rows = slice(-table.fold.sum(), None)
    assert_allclose(*(e.predicted.sort_index().iloc[last_rows] for e in (whole, rest)), rtol=1e-3)
