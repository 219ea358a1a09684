"""R's `step`, leaps and glmnet, on the cases of `answers.R`."""

import json

import numpy as np
import pytest
from procedures.sample import HERE, SAMPLE, estimates, result, scores

ANSWERS = json.loads((HERE / "answers.json").read_text())


def cases(key):
    return [pytest.param(spec, case, id=spec) for spec, case in ANSWERS.items() if key in case]


def as_sets(terms):
    """R may write an interaction's factors in another order."""
    return {frozenset(term.split(":")) for term in terms}


@pytest.mark.parametrize(("spec", "case"), cases("selected"))
def test_a_search_ends_where_step_does(spec, case):
    found = result(spec)

    assert as_sets(found.selected) == as_sets(case["selected"])
    fitted = np.asarray(found.predict(SAMPLE.head())).reshape(5, -1)[:, 0]
    assert fitted == pytest.approx(case["fitted"], rel=1e-6)


@pytest.mark.parametrize(("spec", "case"), cases("scores"))
def test_each_fold_searches_as_leaps_and_glmnet_do(spec, case):
    assert scores(result(spec)) == pytest.approx(case["scores"], rel=1e-8)


@pytest.mark.parametrize(("spec", "case"), cases("coefficients"))
def test_penalised_coefficients_are_glmnets(spec, case):
    found = list(estimates(spec).values())

    assert found == pytest.approx(case["coefficients"], rel=1e-6, abs=1e-8)
    assert [each == 0 for each in found] == [each == 0 for each in case["coefficients"]]
