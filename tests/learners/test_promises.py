"""The promises that every registered family, learner and procedure must keep."""

import pickle
from dataclasses import replace

import cloudpickle
import numpy as np
import pytest
from learners.registered import CANDIDATES, RESPONSES, TABLE, TERMS, Candidate
from numpy.testing import assert_allclose
from running import last

import evalspec
from evalspec.errors import SourceText
from evalspec.learners.estimators.adapter import Estimator
from evalspec.learners.prediction import NewRows
from evalspec.plan.binding import bind_candidates, make_learner
from evalspec.plan.rows.catalog import Catalog
from evalspec.plan.rows.setting import bind_setting
from evalspec.resampling.samples import RowSets, Sample, Samples
from evalspec.syntax import parse
from evalspec.workers.work import Work

every_candidate = pytest.mark.parametrize("candidate", CANDIDATES, ids=str)
HELD_OUT = TABLE.index[TABLE.fold == 0]
WITNESSES = 8


@pytest.fixture(autouse=True)
def _as_in_a_run():
    with np.errstate(all="ignore"):
        yield


def comparison(candidate):
    return f"compare {candidate} by cv(folds = fold)"


def bound(candidate, frozen=False):
    """The candidate's entry, its learner, and the sample of all rows."""
    statement = parse(SourceText(comparison(candidate))).statements[0]
    catalog = Catalog(TABLE, 0, "auto", None)
    candidates = bind_candidates(statement.parts, bind_setting(statement, catalog), catalog)
    entry = candidates.entries[0]
    return entry, make_learner(entry, candidates, frozen), candidates.everything


def witnessed(candidate, table):
    lines = last(comparison(candidate), table).held_out.query("fold == 1").head(WITNESSES)
    return lines.filter(regex=r"^predicted$|^p\(").select_dtypes("number").to_numpy()


def assert_no_leak(candidate):
    """Every held-out response changes, and so do the predictors of all but a few witnesses."""
    table, others = TABLE.copy(), HELD_OUT[WITNESSES:]
    for response in set(RESPONSES.values()):
        table.loc[HELD_OUT, response] = np.roll(TABLE.loc[HELD_OUT, response], 1)
    table.loc[HELD_OUT, ["y", "amount", "count"]] *= 3
    table.loc[others, ["x", "z", "gappy"]] += 2
    table.loc[others, "kind"] = "a"

    before = witnessed(candidate, TABLE)

    assert before.size >= WITNESSES
    assert_allclose(witnessed(candidate, table), before, rtol=1e-6)


@every_candidate
def test_nothing_is_learned_from_held_out_rows(candidate):
    assert_no_leak(candidate)


@pytest.mark.parametrize("planted", ["the rows", "the knots and means"])
def test_a_planted_leak_is_caught(planted, monkeypatch):
    honest = Estimator.fit

    def leaky(learner, sample):
        if planted == "the rows":
            return honest(learner, sample.root)
        return replace(honest(learner, sample), features=honest(learner, sample.root).features)

    monkeypatch.setattr(Estimator, "fit", leaky)

    with pytest.raises(AssertionError, match="Not equal"):
        assert_no_leak(Candidate("y", f"knn({TERMS})"))


@every_candidate
@pytest.mark.parametrize("kind", ["folds", "resamples"])
def test_a_batch_gives_what_a_loop_gives(candidate, kind):
    _, learner, everything = bound(candidate)
    n = len(everything.rows)
    rows = RowSets.of([np.arange(start, n, 4) for start in range(2)])
    counts = np.random.default_rng(1).multinomial(n, [1 / n] * n, 2).astype(float)
    batch = Samples(everything, rows) if kind == "folds" else Samples(everything, drawn=counts)

    together = learner.fit_many(batch).predict(rows).centre

    _, fresh, root = bound(candidate)
    alone = [Sample(root.rows, counts, parent=root) for counts in batch.counts]
    loop = [fresh.fit(each).predict_at(rows[at]).centre for at, each in enumerate(alone)]
    assert_allclose(together, np.concatenate(loop), rtol=1e-6, atol=1e-9)


@every_candidate
def test_a_fit_has_what_its_record_offers(candidate):
    entry, learner, everything = bound(candidate)
    fit, positions = learner.fit(everything), everything.positions
    rows = NewRows.of(fit.design, positions)

    assert (fit.likelihood is not None) == ("likelihood" in entry.offers)
    assert (fit.coefficients is not None) == ("coefficients" in entry.offers)
    assert_allclose(fit.predict(rows).centre, fit.predict_at(positions).centre, rtol=1e-9)
    if inference := fit.inference:
        values = fit.coefficients.values
        assert_allclose(inference.estimates, values[~np.isnan(values)])
        assert np.linalg.eigvalsh(inference.covariance).min(initial=1) > 0
        at_estimates = inference.predict(rows, inference.estimates).centre
        assert_allclose(at_estimates, fit.predict(rows).centre, rtol=1e-9)
        assert not np.allclose(
            inference.predict(rows, inference.estimates + 0.1).centre, at_estimates
        )


def in_every_statement(candidate):
    response, side, clauses = candidate
    chosen = Candidate(response, f"choose({{{side}, {side}}}, by = holdout(0.3))", clauses)
    lines = [comparison(candidate), f"fit {candidate}", f"fit {chosen}"]
    if "coefficients" in bound(candidate)[0].offers:
        lines.append(f"bootstrap coef from {candidate} with reps = 4, ci = percentile")
    return "\n".join(lines)


@every_candidate
def test_any_worker_gives_the_same_bytes_and_the_report_pickles(candidate, monkeypatch):
    spec, run_here = in_every_statement(candidate), Work.run
    report = evalspec.run(spec, TABLE, jobs=1)

    def run_elsewhere(work, chunk):
        """As in another process, which has a copy of the work and none of its caches."""
        return pickle.loads(
            cloudpickle.dumps(run_here(pickle.loads(cloudpickle.dumps(work)), chunk))
        )

    with monkeypatch.context() as patch:
        patch.setattr(Work, "run", run_elsewhere)
        assert evalspec.run(spec, TABLE, jobs=2).to_json() == report.to_json()

    loaded = pickle.loads(pickle.dumps(report))
    assert loaded.to_text() == report.to_text()
    for before, after in zip(report.results[:2], loaded.results, strict=False):
        assert_allclose(after.predict(TABLE), before.predict(TABLE))
