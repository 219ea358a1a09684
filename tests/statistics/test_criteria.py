"""Each criterion and metric against a plain loop."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from sklearn import metrics
from sklearn.model_selection import KFold
from tables_for_models import codes, result, scores, simulated

from evalspec import EvalspecError

TABLE = simulated()


def by_folds(fit, folds=TABLE.fold, table=TABLE):
    """Held-out predictions, where `fit` takes a training table to something that predicts."""
    parts = [fit(table[folds != each]).predict(table[folds == each]) for each in np.unique(folds)]
    return pd.concat(parts).sort_index()


def ols(formula):
    return lambda train: smf.ols(formula, train).fit()


def test_the_likelihood_criteria_follow_their_formulas():
    fits = [smf.ols(f"y ~ {terms}", TABLE).fit() for terms in ("x", "z + kind")]
    variance = smf.ols("y ~ x + z + kind", TABLE).fit().scale
    expected = [
        [
            fit.aic,
            fit.bic,
            -2 * fit.llf + 2 * (k + 1) * 80 / (80 - k - 2),
            fit.ssr / variance - 80 + 2 * k,
            fit.rsquared_adj,
            fit.ssr + 2 * k,
            fit.ssr / 2 + k * np.log(80),
            fit.ssr / 80,
        ]
        for fit, k in zip(fits, (2, 4), strict=True)
    ]
    by = "aic, bic, aicc, cp, adj_r2, aic(sigma2 = 1), bic(sigma2 = 2), train"

    assert_allclose(scores(f"compare y ~ {{x, z + kind}} by {by}", TABLE), expected)


def test_cp_takes_its_variance_from_the_candidates_that_can_be_fitted():
    found = scores("compare y ~ poly(fold, [1, 2, 9]) by cp", TABLE)

    assert_allclose(found[1:, 0], [3, np.nan])


def test_metrics_of_numbers_are_pooled_over_the_folds():
    y, predicted = TABLE.y, by_folds(ols("y ~ x"))
    mse = metrics.mean_squared_error(y, predicted)
    expected = [
        mse,
        mse**0.5,
        metrics.mean_absolute_error(y, predicted),
        metrics.r2_score(y, predicted),
        mse,
    ]
    spec = "compare y ~ x by cv(folds = fold, metric = [mse, rmse, mae, r2, deviance])"

    assert_allclose(scores(spec, TABLE)[0], expected)


def test_metrics_of_two_classes_match_scikit_learn():
    y, p = TABLE.event, by_folds(lambda train: smf.logit("event ~ x + kind", train).fit(disp=0))
    areas = [metrics.roc_auc_score(y[TABLE.fold == k], p[TABLE.fold == k]) for k in range(4)]
    right, loss = metrics.accuracy_score(y, p > 0.5), metrics.log_loss(y, p)
    expected = [1 - right, right, loss, 2 * loss, metrics.brier_score_loss(y, p), np.mean(areas)]
    by = "cv(folds = fold, metric = [error, accuracy, logloss, deviance, brier, auc])"

    assert_allclose(scores(f"compare event ~ x + kind by {by}", TABLE)[0], expected)
    default = result("compare event ~ x + kind by cv(folds = fold)", TABLE).winner.scores[0]
    assert_allclose([default.value, default.error_rate], [loss, 1 - right])


def test_metrics_of_many_classes_match_scikit_learn():
    table = TABLE.assign(code=pd.factorize(TABLE.label, sort=True)[0])
    p = by_folds(lambda train: smf.mnlogit("code ~ x", train).fit(disp=0), table=table).to_numpy()
    brier = ((p - np.eye(3)[table.code]) ** 2).sum(axis=1).mean()
    expected = [metrics.log_loss(table.code, p), np.mean(p.argmax(axis=1) != table.code), brier]
    spec = "compare label ~ x by cv(folds = fold, metric = [logloss, error, brier])"

    assert_allclose(scores(spec, TABLE)[0], expected)


@pytest.mark.parametrize(
    ("response", "family", "deviance"),
    [
        ("count", sm.families.Poisson(), metrics.mean_poisson_deviance),
        ("amount", sm.families.Gamma(sm.families.links.Log()), metrics.mean_gamma_deviance),
    ],
)
def test_deviance_is_the_familys_own(response, family, deviance):
    predicted = by_folds(
        lambda train: smf.glm(f"{response} ~ x", train, family=family).fit(tol=1e-13)
    )
    name = type(family).__name__.lower()
    spec = f"compare {response} ~ x by cv(folds = fold, metric = deviance) as {name}"

    assert_allclose(scores(spec, TABLE), deviance(TABLE[response], predicted), rtol=1e-6)


def test_negbin_is_scored_by_poissons_deviance_and_says_so():
    found = result("compare count ~ x as negbin by train(metric = deviance)", TABLE)
    expected = metrics.mean_poisson_deviance(TABLE["count"], found.predict(TABLE))

    assert_allclose(found.winner.scores[0].value, expected)
    assert "poisson-deviance" in codes(found)


def test_weights_weight_the_fits_and_the_metric():
    predicted = by_folds(lambda train: smf.wls("y ~ x", train, weights=train.w).fit(), TABLE.index)
    expected = [
        metric(TABLE.y, predicted, sample_weight=TABLE.w)
        for metric in (metrics.mean_squared_error, metrics.r2_score)
    ]

    assert_allclose(
        scores("compare y ~ x by loo(metric = [mse, r2]) with weights = w", TABLE)[0], expected
    )


def test_a_weighted_fold_counts_by_its_rows():
    errors = (TABLE.y - by_folds(lambda train: smf.wls("y ~ x", train, weights=train.w).fit())) ** 2
    folds = [np.average(errors[own.index], weights=own.w) for _, own in TABLE.groupby("fold")]

    assert_allclose(
        scores("compare y ~ x by cv(folds = fold) with weights = w", TABLE), np.mean(folds)
    )


def test_unshuffled_folds_are_those_of_scikit_learn():
    folds = np.concatenate([[k] * len(test) for k, (_, test) in enumerate(KFold(7).split(TABLE))])
    expected = metrics.mean_squared_error(TABLE.y, by_folds(ols("y ~ x"), folds))

    assert_allclose(scores("compare y ~ x by cv(7, shuffle = false)", TABLE), expected)


def test_time_tests_the_last_windows_after_a_gap():
    errors = []
    for start in (20, 25, 30, 35):  # Of 40 distinct times, in windows of 40 / (2 × 4).
        test = TABLE[TABLE.t.between(start, start + 4)]
        errors += list(test.y - ols("y ~ x")(TABLE[TABLE.t < start - 2]).predict(test))
    last = TABLE[TABLE.t >= 30]
    holdout = np.mean((last.y - ols("y ~ x")(TABLE[TABLE.t < 30]).predict(last)) ** 2)
    found = scores("compare y ~ x by cv(4, gap = 2), holdout(0.25) with time = t", TABLE)

    assert_allclose(found[0], [np.mean(np.square(errors)), holdout])


def test_another_table_is_scored_with_what_training_learned():
    other = simulated(1)
    centre = TABLE.x.median()
    fit = smf.ols("y ~ z + I(x > centre)", TABLE).fit()
    spec = "let high = x > median(x); compare y ~ z + high by test(other) using own"
    found = scores(f'data own = "unused"; {spec}', {"own": TABLE, "other": other})

    assert_allclose(found, np.mean((other.y - fit.predict(other.assign(centre=centre))) ** 2))


@pytest.mark.parametrize(
    ("written", "forward", "back", "slope"),
    [
        ("log(amount)", np.log, np.exp, lambda y: 1 / y),
        (
            "log10(amount + 1)",
            lambda y: np.log10(y + 1),
            lambda z: 10**z - 1,
            lambda y: 1 / (y + 1) / np.log(10),
        ),
        ("sqrt(amount)", np.sqrt, np.square, lambda y: 0.5 / np.sqrt(y)),
        (
            "3 - 2 / (amount + 50)",
            lambda y: 3 - 2 / (y + 50),
            lambda z: 2 / (3 - z) - 50,
            lambda y: 2 / (y + 50) ** 2,
        ),
    ],
)
def test_a_transformed_response_gets_the_jacobian_and_duans_smearing(written, forward, back, slope):
    table = TABLE.assign(moved=forward(TABLE.amount))
    aic = ols("moved ~ x")(table).aic - 2 * np.log(slope(table.amount)).sum()
    errors = []
    for fold in range(4):
        fit, test = ols("moved ~ x")(table[table.fold != fold]), table[table.fold == fold]
        errors += list(test.amount - [back(each + fit.resid).mean() for each in fit.predict(test)])
    found = scores(f"compare {{amount, {written}}} ~ x by aic, cv(folds = fold)", TABLE)

    assert_allclose(found[1], [aic, np.mean(np.square(errors))])


def test_a_square_root_of_zero_leaves_no_likelihood_and_says_so():
    found = result("compare {count, sqrt(count)} ~ x by aic, cv", TABLE)

    assert found.table.iloc[:, :3].isna().to_numpy().tolist() == [[False] * 3, [False, True, False]]
    assert "no-jacobian" in codes(found)


@pytest.mark.filterwarnings("error")
def test_smearing_predicts_nothing_for_rows_that_are_all_missing():
    found = result("compare {sqrt(amount), amount^0.25} ~ x by aic", TABLE)

    assert found.predict(TABLE.assign(x=np.nan)).isna().all()


def test_smearing_a_large_table_equals_the_plain_average():
    table = simulated(n=6000)
    fit = smf.ols("np.sqrt(amount) ~ x", table).fit()
    expected = np.mean((table.amount - fit.fittedvalues**2 - np.mean(fit.resid**2)) ** 2)

    assert_allclose(scores("compare {amount, sqrt(amount)} ~ x by train", table)[1], expected)


def test_the_bootstrap_criteria_match_a_plain_loop_within_its_noise():
    y, design = TABLE.y.to_numpy(), np.vander(TABLE.z, 4)
    counts = np.random.default_rng(0).multinomial(80, np.ones(80) / 80, 4000)
    losses = np.array(
        [
            (y - design @ np.linalg.solve(design.T * c @ design, design.T * c @ y)) ** 2
            for c in counts
        ]
    )
    fitted = design @ np.linalg.lstsq(design, y)[0]
    apparent, blind = np.mean((y - fitted) ** 2), np.mean((y[:, None] - fitted) ** 2)
    left_out = np.mean((losses * (counts == 0)).sum(axis=0) / (counts == 0).sum(axis=0))
    weight = 0.632 / (1 - 0.368 * (left_out - apparent) / (blind - apparent))
    optimism = np.mean(losses * (1 - counts))

    assert left_out < blind
    assert_allclose(
        scores("compare y ~ poly(z, 3) by boot632(4000), optimism(4000)", TABLE)[0],
        [(1 - weight) * apparent + weight * left_out, apparent + optimism],
        rtol=0.012,
    )


@pytest.mark.parametrize("criterion", ["boot632", "optimism"])
def test_the_bootstrap_criteria_take_the_gloss_off_an_auc(criterion):
    spec = (
        f"compare event ~ poly(y, 3) + kind + w by train(metric = auc), {criterion}(metric = auc)"
    )
    apparent, corrected = scores(spec, TABLE)[0]

    assert 0.45 < corrected < apparent - 0.02


@pytest.mark.parametrize(
    "formula", ["y ~ x", "event ~ x", "label ~ x", "count ~ x as negbin", "amount ~ x as gamma"]
)
@pytest.mark.parametrize("criterion", ["cv(5, repeats = 2)", "loo", "holdout(0.3)"])
def test_held_out_predictions_reproduce_the_score(formula, criterion):
    found = result(f"compare {formula} by {criterion}", TABLE)
    lines = found.held_out
    if formula.startswith("label"):
        expected = metrics.log_loss(lines.observed, lines[["p(p)", "p(q)", "p(r)"]])
    else:
        metric = metrics.log_loss if formula.startswith("event") else metrics.mean_squared_error
        expected = metric(lines.observed, lines.predicted)

    assert (lines.observed.to_numpy() == TABLE[formula.split()[0]].to_numpy()[lines.row]).all()
    assert_allclose(found.winner.scores[0].value, expected)


def test_a_level_that_training_lacks_gets_the_average_effect():
    table = TABLE.assign(kind=["lone", *TABLE.kind[1:]])
    fit = ols("y ~ x + kind")(table[1:])
    found = result("compare y ~ x + kind by loo", table)

    assert_allclose(found.held_out.predicted[0], fit.predict(table[1:].assign(x=table.x[0])).mean())
    assert "unseen-levels" in codes(found)


def test_a_class_that_training_lacks_is_clipped():
    table = TABLE.assign(label=TABLE.label.mask((TABLE.fold == 0) & (TABLE.z > 0), "s"))
    found = result("compare label ~ x by cv(folds = fold)", table)
    lines = found.held_out
    own = np.choose(
        pd.factorize(lines.observed, sort=True)[0], lines.filter(like="p(").T.to_numpy()
    )

    assert (own[lines.observed == "s"] == 0).all()
    assert_allclose(found.winner.scores[0].value, -np.log(own.clip(min=1e-15)).mean())
    assert "separated-folds" in codes(found)


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("count ~ x as {gaussian, poisson} by aic", "cv"),
        ("count ~ x as {gaussian, poisson} by cv(metric = deviance)", "mse"),
        ("{y, amount} ~ x", "monotone"),
        ("{x, x^2} ~ z", "monotone"),
        ("{amount, log(amount)} ~ x by adj_r2", "different responses"),
        ("event ~ x by cp", "Gaussian"),
        ("event ~ x by loo(metric = auc)", "auc"),
        ("event ~ x by cv(70, metric = auc)", "one class"),
        ("y ~ x by cv(metric = accuracy)", "mse"),
        ("y ~ x by mse", r"cv\(metric = mse\)"),
        ("y ~ x by cv(81)", "81.*80"),
        ("y ~ x by cv(13) with group = g", "13 groups.*12"),
        ("y ~ x by cv(folds = fold) with group = g", "both sides"),
        ("y ~ x by loo with time = t", "cv"),
        ("y ~ x by boot632 with time = t", "future"),
        ("y ~ x by optimism with group = fold", "5 groups"),
        ("y ~ x by cv(shuffle = true) with time = t", "past"),
        ("y ~ x by cv(gap = 1)", "time"),
        ("y ~ x by cv(shuffle = false, repeats = 2)", "same splits"),
        ("y ~ log(x) by aic", "no candidate can be fitted"),
        ("(x > z) ~ x + z by aic", "separation"),
        ("y ~ poly(x, 1..200) by loo, boot632(1000000)", "fits"),
    ],
)
def test_a_comparison_without_meaning_is_refused(spec, words):
    with pytest.raises(EvalspecError, match=words):
        result(f"compare {spec}", TABLE)


def test_counts_and_classes_numbered_like_them_compare_only_by_their_likelihoods():
    table, spec = simulated().assign(k=np.arange(80) % 3), "compare k ~ 1 as {poisson, multinomial}"

    counts = table.k.value_counts()
    expected = -2 * (counts * np.log(counts / 80)).sum() + 4
    assert scores(f"{spec} by aic", table)[1, 0] == pytest.approx(expected)
    with pytest.raises(EvalspecError, match="cannot score predicted classes"):
        result(spec, table)
