"""`frequency` and `cbind`, against the tables that they abbreviate."""

import numpy as np
import pandas as pd
import pytest
from running import advice, estimates, last, notes
from scipy.stats import binom


@pytest.fixture
def counted():
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"x": rng.integers(0, 6, 40), "n": rng.integers(0, 7, 40)})
    return table.assign(y=rng.poisson(1 + table.x), g=np.arange(40) // 4)


def expanded(table):
    return table.loc[table.index.repeat(table.n)].reset_index(drop=True)


@pytest.mark.parametrize(
    "statement",
    [
        "fit y ~ x",
        "fit y ~ ns(x, 2) as poisson",
        "fit (y > 3) ~ scale(x) with group = g",
        "let high = x > mean(x); fit y ~ high",
        "compare y ~ {1, x} by aic, bic, cv(5), loo",
        "bootstrap mean(y), median(x) with reps = 200",
    ],
)
def test_frequencies_give_what_the_expanded_table_does(counted, statement):
    option = ", frequency = n" if " with " in statement else " with frequency = n"
    short, long = last(statement + option, counted), last(statement, expanded(counted))
    pd.testing.assert_frame_equal(short.table, long.table)
    assert short.rows_used == counted.n.sum()


def test_a_frequency_is_a_count(counted):
    assert "write `weights" in advice("fit y ~ x with frequency = n / 2", counted)
    assert "is -" in advice("fit y ~ x with frequency = -n", counted)
    assert "the limit is" in advice("compare y ~ x with frequency = n * 1e7", counted)


def test_whole_weights_on_classes_point_to_frequency(counted):
    def note(spec):
        return notes(last(spec, counted), "weights-as-frequency")

    assert "`with frequency = n`" in note("fit (y > 3) ~ x with weights = n")
    assert not note("fit (y > 3) ~ x with weights = n / 7") + note("fit y ~ x with weights = n")


@pytest.fixture
def trials():
    rng = np.random.default_rng(2)
    table = pd.DataFrame({"x": rng.normal(size=30), "size": rng.integers(0, 9, 30)})
    return table.assign(cases=rng.binomial(table["size"], 1 / (1 + np.exp(-table.x))))


def test_successes_and_failures_are_a_binomial_response(trials):
    result = last("fit cbind(cases, size - cases) ~ x", trials)
    rows = [(row.x, int(i < row.cases)) for row in trials.itertuples() for i in range(row.size)]
    one_by_one = last("fit y ~ x", pd.DataFrame(rows, columns=["x", "y"]))
    assert estimates(result) == pytest.approx(estimates(one_by_one))
    likelihood = binom.logpmf(trials.cases, trials["size"], result.predict(trials[["x"]])).sum()
    scores = last("compare cbind(cases, size - cases) ~ x by aic", trials).table
    assert scores["aic"].iloc[0] == pytest.approx(4 - 2 * likelihood)


def test_the_trials_may_be_a_predictor_but_not_the_successes(trials):
    assert len(last("fit cbind(cases, size - cases) ~ log(size + 1)", trials).coefficients) == 2
    assert "same row" in advice("fit cbind(cases, size - cases) ~ sqrt(cases)", trials)


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("fit cbind(cases, 2 - cases) ~ x", "the failures `2 - cases` are -"),
        ("fit cbind(cases, size) ~ x as poisson", "cannot model successes"),
        ("fit cbind(cases, size) ~ x with weights = size", "takes no `weights`"),
        ("compare cbind(cases, size) ~ x vs cases ~ x", "cannot be compared"),
    ],
)
def test_misused_counts_are_refused(trials, spec, words):
    assert words in advice(spec, trials)
