import json
import subprocess
import sys

import pytest
from tables_for_models import EXAMPLES

import evalspec


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.eval")), ids=lambda path: path.stem)
def test_each_example_runs_and_meets_its_claims(path):
    report = evalspec.run(path)

    assert report.results
    assert not report.unmet


def test_the_one_line_form_finds_each_statements_table():
    spec = "compare price ~ poly(city_mpg, 1..5) by aic, bic, cv(5); bootstrap alpha from X, Y"
    tables = ["--data", EXAMPLES / "autos.csv", "--data", EXAMPLES / "portfolio.csv"]
    command = [sys.executable, "-m", "evalspec", "run", "-e", spec, *tables, "--format", "json"]
    compared, resampled = json.loads(subprocess.check_output(command))["results"]
    from_file = json.loads(evalspec.run(EXAMPLES / "autos.eval").to_json())["results"]

    assert (compared["rows"], compared["rows_used"]) == (205, 201)
    assert compared["candidates"] == from_file[0]["candidates"]
    assert resampled["estimates"][0]["lower"] < 0.6 < resampled["estimates"][0]["upper"]
