"""The table of statements, and what the session gives each of them."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import evalspec
from evalspec.statements.table import STATEMENTS
from evalspec.syntax.grammar import statement_words

X = np.arange(40.0)
TABLE = pd.DataFrame({"x": X, "y": X + np.sin(X)})


def run(spec):
    return evalspec.run(spec, TABLE, jobs=1)


def test_the_grammar_and_the_table_have_the_same_statements():
    declarations = {
        "title",
        "section",
        "note",
        "seed",
        "data",
        "let",
        "terms",
        "statistic",
        "expect",
    }
    assert set(statement_words()) - declarations == set(STATEMENTS)


def test_a_statement_reaches_the_plan_and_the_result_of_the_model_above(monkeypatch):
    bootstrap, models, results = STATEMENTS["bootstrap"], [], []

    def plan(statement, above):
        models.append(above.model)
        return bootstrap.plan(statement, above)

    def run_it(plan, workers):
        model = models[len(results)]
        results.append(model and model.result)
        return bootstrap.run(plan, workers)

    monkeypatch.setitem(STATEMENTS, "bootstrap", replace(bootstrap, plan=plan, run=run_it))
    spy = "bootstrap mean from x with reps = 20"
    report = run("; ".join([spy, "fit y ~ x", spy, spy, "compare y ~ x vs y ~ 1", spy]))
    assert [each and each.kind.word for each in models] == [None, "fit", "fit", "compare"]
    assert models[1].plan.candidates.entries[0].formula == "y ~ x"
    assert results == [None, report.results[1], report.results[1], report.results[4]]


def test_a_claim_speaks_of_the_result_just_above_it():
    report = run("fit y ~ x; expect rows_used == 40; fit y ~ x where x < 9; expect rows_used == 9")
    assert [each["holds"] for each in json.loads(report.to_json())["expectations"]] == [True, True]


@pytest.mark.parametrize(
    "terms", ["forest(x, trees = 5)", "choose(forest(x, trees = [3, 5]))", "given(x)"]
)
def test_a_model_without_coefficients_has_no_table_of_them(terms):
    text = " ".join(run(f"fit y ~ {terms}").to_text().split())
    assert "of `y` has no coefficients to report" in text
    for wrong in ("Coefficients from", "linear regression", "bootstrap coef"):
        assert wrong not in text


def test_a_model_of_an_offset_alone_still_shows_how_well_it_fits():
    text = run("fit y ~ 0 + offset(x)").to_text()
    assert "AIC" in text
    assert "Coefficients from" not in text


@pytest.mark.parametrize("module", ["evalspec.syntax", "evalspec.report.lexer"])
def test_the_parser_and_the_lexer_load_without_the_statements(module):
    code = f"import sys, {module}; print({{'pandas', 'evalspec.plan'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
