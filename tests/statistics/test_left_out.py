"""`loo` of models with several linear predictors gives what refitting by statsmodels gives."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from running import last, random_table
from scipy import optimize, special

import evalspec
from evalspec.criteria import held_out
from evalspec.learners.linear import model as linear_model
from evalspec.learners.prediction import Prediction

ROWS = 1500


@pytest.fixture(scope="module")
def table():
    table, rng = random_table(["x", "noise"], ROWS), np.random.default_rng(1)
    means = np.exp(1 + table.x / 2 + table.noise / 4)
    kind = (np.outer(table.x, [0, 0.5, -0.5, 1]) + rng.gumbel(size=(ROWS, 4))).argmax(axis=1)
    return table.assign(
        far=rng.standard_t(4, ROWS),
        count=rng.poisson(rng.gamma(2, means / 2)),
        wild=lambda each: each["count"].mask(each.index % 500 == 0, 200),
        calm=rng.poisson(rng.gamma(25, means / 25)),
        even=rng.binomial(10, special.expit(table.x / 4)),
        kind=kind,
        rare=np.where(table.index % 100 == 0, 3, kind % 3),
        local=np.where(table.index < 15, 3, kind % 3),  # Only the first group has the last class.
        band=np.digitize(table.x, [0, 1]),
        w=rng.integers(1, 4, ROWS),
        row=table.index,
        g=np.r_[[0] * 40, [1] * 10, rng.integers(2, 1000, ROWS - 50)],
    )


@pytest.fixture
def refitted(monkeypatch):
    """The rows whose predictions came from refits."""
    rows, fit_many = [], linear_model.Model.fit_many

    def watched(model, samples):
        if samples.removed is not None:
            rows.extend(samples.removed.positions)
        return fit_many(model, samples)

    monkeypatch.setattr(linear_model.Model, "fit_many", watched)
    return rows


@pytest.fixture
def scored(monkeypatch):
    """Gives the whole of the predictions that were scored, in the order of the table."""
    parts, tested_in = [], held_out.tested_in

    def watched(sample, target, rows, prediction):
        parts.append((rows.positions, prediction))
        return tested_in(sample, target, rows, prediction)

    def joined():
        positions, predictions = zip(*parts, strict=True)
        return Prediction.joined(predictions).take(np.concatenate(positions).argsort())

    monkeypatch.setattr(held_out, "tested_in", watched)
    return joined


def design(table):
    return np.column_stack([np.ones(len(table)), table.x, table.far])


def negbin_predictors(training, response, tested):
    """Alternates as MASS's `glm.nb` does. Gives log μ and log θ."""
    y, w, theta = training[response].to_numpy(), training.w.to_numpy(), 2.0

    def score(theta, mu):
        gammas = special.digamma(y + theta) - special.digamma(theta)
        return w @ (gammas - np.log1p(mu / theta) + (mu - y) / (mu + theta))

    for _ in range(5):
        family, offset = sm.families.NegativeBinomial(alpha=1 / theta), training.noise.values / 4
        fit = sm.GLM(y, design(training), family, offset, var_weights=w).fit(
            tol=1e-11, wls_method="qr"
        )
        theta = optimize.brentq(score, 0.1, 1000, (fit.mu,), xtol=1e-13)
    eta = design(tested) @ fit.params + tested.noise / 4
    return np.column_stack([eta, np.full(len(eta), np.log(theta))])


def multinomial_predictors(training, response, tested):
    copies = training.loc[training.index.repeat(training.w)]
    fit = sm.MNLogit(copies[response].to_numpy(), design(copies)).fit(disp=False, tol=1e-12)
    return design(tested) @ fit.params


@pytest.mark.parametrize("unit", ["row", "g"])
@pytest.mark.parametrize("response", ["count", "wild", "calm", "kind", "rare"])
def test_rows_and_groups_are_predicted_as_by_refits(response, unit, table, refitted, scored):
    has_classes = response in ("kind", "rare")
    model = (
        f"factor({response}) ~ x + far"
        if has_classes
        else f"{response} ~ x + far + offset(noise / 4) as negbin"
    )
    last(f"compare {model} by loo with weights = w" + ", group = g" * (unit == "g"), table)
    found = scored()
    if has_classes:
        eta, refit = np.log(found.centre[:, 1:] / found.centre[:, :1]), multinomial_predictors
    else:
        eta, refit = np.log([found.centre, found.theta]).T, negbin_predictors

    assert len(refitted) < 0.3 * ROWS
    # The expansion is at its worst in the rows that move the fit most and yet are not refitted.
    moves = np.abs(eta - refit(table, response, table))
    hardest = np.delete(np.arange(ROWS), refitted)[np.delete(moves, refitted, 0).argmax(axis=0)]
    for row in {*hardest, *moves.argmax(axis=0), 0, 700}:
        is_out = table[unit] == table[unit][row]
        expected = refit(table[~is_out], response, table[is_out])
        assert_allclose(eta[is_out], expected, rtol=0, atol=1e-7)


@pytest.mark.parametrize(
    ("model", "unit"),
    [("wild ~ x + far as negbin", "row"), ("factor(rare) ~ x", "row"), ("factor(local) ~ x", "g")],
)
def test_the_scores_are_those_of_refitting_every_row(model, unit, table, refitted, monkeypatch):
    spec = f"compare {model} by loo(metric = logloss)" + " with group = g" * (unit == "g")
    found = last(spec, table)
    assert 0 < len(refitted) < 0.2 * ROWS
    monkeypatch.setattr(linear_model, "left_out_means", lambda *_: None)
    expected = last(spec, table)

    pd.testing.assert_frame_equal(found.table, expected.table, rtol=1e-8)
    assert found.notes == expected.notes


@pytest.mark.parametrize("model", ["even ~ x as negbin", "factor(band) ~ x"])
def test_a_fit_at_a_limit_is_refitted_for_every_group(model, table, refitted):
    last(f"compare {model} by loo with group = g", table.assign(g=table.row % 200))

    assert len(refitted) == ROWS


def test_any_workers_give_the_same_bytes(table):
    spec = "compare wild ~ x + far as negbin by loo; compare factor(rare) ~ x + far by loo"
    one, two = (evalspec.run(spec, table, jobs=jobs).results for jobs in (1, 2))

    for first, second in zip(one, two, strict=True):
        pd.testing.assert_frame_equal(first.held_out, second.held_out, check_exact=True)
        pd.testing.assert_frame_equal(first.table, second.table, check_exact=True)


def test_given_classes_are_scored_as_they_stand(table):
    found = last("compare factor(kind) ~ given(rare) by loo(metric = error)", table)

    assert_allclose(found.table.filter(regex="^loo").iloc[0, 0], (table.kind != table.rare).mean())
