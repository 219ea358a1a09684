"""Metrics, thresholds and given predictions, against scikit-learn and plain loops."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from running import advice, last, notes
from scipy import stats
from scipy.special import expit, logit
from sklearn import metrics

from evalspec.expressions.summaries import SCORES
from evalspec.metrics import METRICS
from evalspec.metrics import Tested as Scored
from evalspec.statements.compare.prediction_figures import precision_recall_curve

RNG = np.random.default_rng(0)
X, Z = RNG.normal(size=(2, 300))
Y = (RNG.random(300) < expit(1.5 * X - 1.5)).astype(float)
TABLE = pd.DataFrame(
    {"y": Y, "x": X, "z": Z, "a": expit(X - 1).round(2), "b": expit(X / 2 + Z - 1)}
).assign(fold=np.arange(300) % 3, word=np.where(Y == 1, "sick", "healthy"))


def slope(y, p, sample_weight):
    model = sm.GLM(y, sm.add_constant(logit(p)), sm.families.Binomial(), var_weights=sample_weight)
    return np.asarray(model.fit(tol=1e-13).params)[1]


def of_classes(score, **options):
    return lambda y, p, **weights: score(y, p > 0.5, **options, **weights)


PEERS = {
    "auc": metrics.roc_auc_score,
    "average_precision": metrics.average_precision_score,
    "precision": of_classes(metrics.precision_score),
    "recall": of_classes(metrics.recall_score),
    "specificity": of_classes(metrics.recall_score, pos_label=0),
    "f1": of_classes(metrics.f1_score),
    "balanced_accuracy": of_classes(metrics.balanced_accuracy_score),
    "accuracy": of_classes(metrics.accuracy_score),
    "logloss": metrics.log_loss,
    "r2": metrics.r2_score,
    "calibration_slope": slope,
}


@pytest.mark.parametrize("name", PEERS)
def test_a_bare_metric_and_its_statistic_equal_the_peers(name):
    counts = np.random.default_rng(1).poisson(1, (3, 300)).astype(float)
    a = TABLE.a.to_numpy()
    found = last(f"compare word ~ given(a) by {name}", TABLE).winner.scores[0]

    assert_allclose(found.value, PEERS[name](Y, a, sample_weight=np.ones(300)))
    assert found.lower < found.value < found.upper
    assert_allclose(
        SCORES[name].compute(counts, Y, a), [PEERS[name](Y, a, sample_weight=c) for c in counts]
    )


@pytest.mark.parametrize("name", [name for name in PEERS if METRICS[name].is_joint])
def test_pseudo_values_are_each_rows_influence(name):
    weights, a = np.ones(300), TABLE.a.to_numpy()
    losses = METRICS[name].loss(Scored(Y, a, weights, None))
    score = METRICS[name].finish
    for row in (0, int(Y.argmax())):
        more, less = (weights + step * (np.arange(300) == row) for step in (1e-3, -1e-3))
        moved = PEERS[name](Y, a, sample_weight=more) - PEERS[name](Y, a, sample_weight=less)
        expected = score(losses[row], 1) - score(losses.mean(), 1)
        assert_allclose(moved / 2e-3 * 300, expected, rtol=1e-4, atol=1e-7)


def test_given_scores_are_compared_by_delongs_test():
    def beats(score):
        gaps = score[Y == 1][:, None] - score[Y == 0]
        return (gaps > 0) + (gaps == 0) / 2

    gaps = beats(X) - beats(Z + X)
    variance = sum(gaps.mean(axis=axis).var(ddof=1) / gaps.shape[1 - axis] for axis in (0, 1))
    found = last("compare y ~ {given(x), given(z + x)}", TABLE)

    assert (found.measures[0].label, found.lead.test) == ("auc", "DeLong's test")
    assert_allclose([found.lead.size, found.lead.se], [gaps.mean(), variance**0.5], rtol=0.01)
    assert found.lead.p >= 2 * stats.norm.sf(found.lead.size / found.lead.se)


def test_a_reversed_score_is_not_mended_unless_it_is_fitted_and_then_a_note_says_so():
    table = TABLE.assign(backwards=1 - TABLE.a)

    assert last("compare y ~ {given(backwards), given(b)}", table).winner.label == "given(b)"
    assert "given(backwards)" in notes(last("compare y ~ {backwards, b}", table), "looks-given")
    assert not notes(last("compare y ~ {x, z}", table), "looks-given")


def test_given_classes_are_matched_by_name():
    table = pd.DataFrame({"y": list("aabbccab"), "said": list("ccbbccab"), "odd": list("abcdabcd")})

    assert last("compare y ~ given(said)", table).winner.scores[0].value == 2 / 8
    assert "predicts `d`" in advice("compare y ~ given(odd)", table)


def test_ratios_are_pooled_over_the_folds_at_the_threshold():
    found = last("compare y ~ x by cv(folds = fold, metric = f1) with threshold = 0.2", TABLE)
    lines = found.held_out
    flagged = lines.predicted > 0.2

    assert_allclose(found.winner.scores[0].value, metrics.f1_score(lines.observed, flagged))
    assert found.classified.rare.caught == (flagged & (lines.observed == 1)).sum()


def test_a_threshold_is_tuned_on_the_training_rows_alone():
    flagged = np.zeros(300, dtype=bool)
    for fold in range(3):
        out = (TABLE.fold == fold).to_numpy()
        values = np.sort(X[~out])[::-1]
        said = X[~out] > (cuts := (values[1:] + values[:-1]) / 2)[:, None]
        flagged[out] = X[out] > cuts[np.argmax(said @ Y[~out] / (said.sum(1) + Y[~out].sum()))]

    found = last("compare y ~ given(x) by cv(folds = fold, metric = f1) with threshold = f1", TABLE)

    assert_allclose(found.winner.scores[0].value, metrics.f1_score(Y, flagged))


def test_the_precision_recall_curve_is_scikit_learns():
    precision, recall, _ = metrics.precision_recall_curve(Y, TABLE.a)

    assert_allclose(
        precision_recall_curve(Y == 1, TABLE.a.to_numpy(), np.ones(300)),
        [recall[-2::-1], precision[-2::-1]],
    )


def test_few_events_are_noted():
    assert "rest on only" in notes(last("compare y ~ x by holdout(0.1)", TABLE), "few-events")
    assert not notes(last("compare y ~ x by cv(3)", TABLE), "few-events")


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("compare y ~ given(x) by logloss", "needs probabilities"),
        ("compare y ~ given(x > 0) by logloss", "holds classes"),
        ("compare y ~ {x, given(a)} by auc", "cv(metric = auc)"),
        ("compare y ~ given(a) by f1 with threshold = f1", "other rows"),
        ("compare y ~ x with threshold = 15", "write 0.15"),
        ("compare y ~ x with threshold = recall", "cannot be tuned"),
        ("compare x ~ z with threshold = 0.2", "for two classes"),
        ("compare fold ~ z by cv(metric = mape)", "is 0 in"),
        ("bootstrap auc(fold, a)", "needs two classes"),
        ("bootstrap logloss(y, x)", "needs probabilities"),
    ],
)
def test_a_score_without_meaning_is_refused(spec, words):
    assert words in advice(spec, TABLE)
