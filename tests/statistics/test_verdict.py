"""Each thing that a comparison says has data that raises it, and data that does not."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from tables_for_models import EXAMPLES, codes, result, simulated

import evalspec
from evalspec.statements.compare import run as compare

TABLE = simulated(n=200)


def test_errors_and_the_lead_follow_nadeau_and_bengio():
    found = result("compare y ~ {z, z + top(x + w, 1)} by cv(5), aic", TABLE)
    lines = found.held_out.assign(loss=lambda each: (each.observed - each.predicted) ** 2)
    folds = lines.groupby(["fold", "candidate"]).loss.mean().unstack()
    gaps = folds["z"] - folds["z + top(x + w, 1)"]
    paired = np.sqrt(gaps.var() * (1 / 5 + 1 / 4))
    loser = found.candidates[0].scores[0]

    assert_allclose(
        [loser.se, loser.distance, loser.distance_se], [folds["z"].sem(), gaps.mean(), paired]
    )
    assert_allclose(found.lead.p, 2 * stats.t.sf(gaps.mean() / paired, 4))


def test_akaike_weights_are_the_relative_likelihoods():
    found = result("compare y ~ x + {1, w, kind} by aic", TABLE)
    odds = np.exp(-found.table.aic / 2)

    assert_allclose([each.scores[0].weight for each in found.candidates], odds / odds.sum())


@pytest.mark.parametrize(
    ("terms", "real"), [("{w, x + z}", True), ("{x + z, I(x + w / 9) + z}", False)]
)
@pytest.mark.parametrize("by", ["cv", "aic, loo", "holdout(0.4)", "holdout(0.3, repeats = 10)"])
def test_a_lead_is_real_only_beyond_its_noise(terms, real, by):
    assert result(f"compare y ~ {terms} by {by}", TABLE).lead.real is real


def test_the_simplest_within_one_standard_error_is_named():
    found = result("compare y ~ poly(x, 1..6) + {1, z} by cv where t < 40", TABLE)
    table, best = found.table, found.winner.scores[0]
    close = table[table.cv <= best.value + best.se].sort_values(["parameters", "cv"])

    assert (
        found.candidates[found.measures[0].simplest].label == close.index[0] != found.winner.label
    )


def test_a_few_rows_are_named_when_they_decide():
    table = TABLE.assign(y=TABLE.x**2 + TABLE.w)
    spec = "compare y ~ {1, poly(x, 2) + far} by loo"
    calm = result(spec, table.assign(far=table.z))
    wild = result(spec, table.assign(far=table.z.mask(table.index == 6, 1e4)))

    assert (calm.winner.label, calm.lead.deciding_rows) == ("poly(x, 2) + far", ())
    assert (wild.winner.label, wild.lead.deciding_rows) == ("1", (7,))
    assert "few-rows-dominate" in codes(wild) - codes(calm)


def test_the_most_economical_cars_are_seen_to_wreck_high_degrees():
    found = result(
        "compare price ~ poly(city_mpg, [3, 9]) by cv(5, shuffle = false)", EXAMPLES / "autos.csv"
    )
    note = next(note for note in found.notes if note.code == "few-rows-dominate")

    assert "poly(city_mpg, 9)" in note.message
    assert "row 31." in note.message  # The Honda that does 49 miles to the gallon.


@pytest.mark.parametrize(
    ("by", "disagree"), [("bic, aic(sigma2 = 0.01)", True), ("bic, aic", False)]
)
def test_the_verdict_says_when_criteria_disagree(by, disagree):
    report = evalspec.run(f"compare y ~ poly(x, 2) + z + {{1, kind}} by {by}", TABLE)
    verdict = json.loads(report.to_json())["results"][0]["verdict"]

    assert ("though" in verdict[0]["message"]) is disagree


def test_a_candidate_that_fails_shows_why_and_cannot_win():
    found = result(
        "compare y ~ {w, log(x), poly(x, 2) + poly(fold, 3)} by aic, cv(folds = fold)", TABLE
    )
    _, everywhere, in_a_fold = found.candidates

    assert found.winner.label == "w"
    assert f"row {np.argmax(TABLE.x <= 0) + 1}" in everywhere.failure
    assert "distinct values" in in_a_fold.failure
    assert in_a_fold.scores[1].value is None


def test_perfect_fits_tie_and_the_smallest_wins():
    found = result(
        "compare y ~ poly(x, [4, 1, 2, 3]) by aic, cv, train, adj_r2",
        TABLE.assign(y=2 * TABLE.x**2 + 1),
    )

    assert [found.candidates[each.best].label for each in found.measures] == ["poly(x, 2)"] * 4
    assert found.table.aic.isna().tolist() == [True, False, True, True]


def test_ties_go_to_fewer_parameters_and_then_to_written_order():
    assert result("compare y ~ {I(3 * x), x, poly(x, 1)} by cv", TABLE).winner.label == "I(3 * x)"


def test_a_separated_candidate_cannot_win_by_likelihood():
    found = result("compare up ~ {x, y} by aic", TABLE.assign(up=TABLE.x > 0))

    assert (found.winner.label, found.candidates[0].scores[0].value) == ("y", None)
    assert "separation" in codes(found)


def test_a_class_smaller_than_the_folds_is_noted():
    assert "small-class" in codes(result("compare (t < 3) ~ x by cv(10)", TABLE))
    assert "small-class" not in codes(result("compare (t < 3) ~ x by cv(5)", TABLE))


def test_predictions_that_were_too_many_to_keep_are_made_again(monkeypatch):
    spec = "compare y ~ {x, z} by cv(5, repeats = 2)"
    kept = result(spec, TABLE).held_out
    monkeypatch.setattr(compare, "_KEPT_PREDICTIONS", 0)

    assert result(spec, TABLE).held_out.equals(kept)


def test_dates_and_likelihoods_are_noted_where_they_would_mislead():
    sales, spec = EXAMPLES / "sales.csv", "compare sales ~ {1, date} by cv"

    assert codes(result(f"{spec}, aic", sales)) == {"time-undeclared", "serial-correlation"}
    assert codes(result(f"{spec}, aic with time = date", sales)) == {"assumes-independence"}
    assert codes(result(f"{spec} with time = date", sales)) == set()
    assert codes(result("fit sales ~ date with time = date", sales)) == {"date-unit"}


def test_a_result_prints_as_its_statement_and_table():
    found = result("compare y ~ {x, z} by aic", TABLE)

    assert repr(found) == f"compare y ~ {{x, z}} by aic\n{found.table!r}"


def test_a_winner_among_families_by_its_means_alone_is_noted():
    spec = "compare count ~ x as {poisson, negbin}"

    assert "means-only" in codes(result(spec, TABLE)) - codes(result(f"{spec} by aic, cv", TABLE))
    assert "means-only" not in codes(result(f"{spec} by cv(metric = logloss)", TABLE))
