"""Reports, results and models go through the standard `pickle`, and work in another process."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from tables_for_models import EXAMPLES, result, simulated

import evalspec

TABLE = simulated()
SPEC = """
let u = scale(z)
compare {y, log(y)} ~ ns(x, 1..2) + kind + u by cv(3) with group = g
fit event ~ stepwise(x + z + impute(gappy))
fit label ~ x with time = t
fit y ~ lasso(x + z + w)
bootstrap coef from y ~ x with reps = 50, ci = percentile
"""
ELSEWHERE = """
import pickle, sys
report, result, model, table = pickle.load(sys.stdin.buffer)
found = report.to_html(), result.predict(table), result.held_out, result.model.bse
pickle.dump((*found, model.predict(table), model.wald_test_terms().table), sys.stdout.buffer)
"""


def test_everything_works_in_a_fresh_process():
    report = evalspec.run(SPEC, TABLE, jobs=1)
    first, model = report.results[0], report.results[2].model
    sent = pickle.dumps((report, first, model, TABLE))

    done = subprocess.run([sys.executable, "-c", ELSEWHERE], input=sent, stdout=subprocess.PIPE)

    html, predicted, held_out, errors, chances, tests = pickle.loads(done.stdout)
    assert html == report.to_html()
    assert held_out.equals(first.held_out)
    assert_allclose(predicted, first.predict(TABLE))
    assert_allclose(errors, first.model.bse)
    assert_allclose(chances, model.predict(TABLE))
    assert tests.equals(model.wald_test_terms().table)


@pytest.mark.parametrize(
    "formula", ["y ~ x * kind + offset(z)", "count ~ poly(x, 2) as negbin", "event ~ x + z"]
)
def test_a_result_pickles_with_its_model_and_again_after_loading(formula):
    fit = result(f"fit {formula} with group = g", TABLE)
    expected = fit.model.get_prediction(TABLE).summary_frame()

    loaded = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(fit))))

    assert_allclose(loaded.model.get_prediction(TABLE).summary_frame(), expected)


def test_a_report_of_a_file_pickles():
    report = evalspec.run(f'data "{(EXAMPLES / "autos.csv").as_posix()}"\nfit price ~ make', jobs=1)

    assert pickle.loads(pickle.dumps(report)).to_json() == report.to_json()


def test_the_results_of_a_report_share_one_copy_of_the_table():
    table = TABLE.join(pd.DataFrame(np.ones((len(TABLE), 300))).add_prefix("unused"))
    one, five = (evalspec.run("fit y ~ x\n" * count, table, jobs=1) for count in (1, 5))

    assert len(pickle.dumps(five)) < 1.5 * len(pickle.dumps(one))
