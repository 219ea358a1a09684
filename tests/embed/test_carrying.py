"""`%%evalspec --carry`, in a shell of this process."""

import pandas as pd
import pytest
from IPython.core.interactiveshell import InteractiveShell


@pytest.fixture
def cell(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    shell = InteractiveShell.instance()
    shell.user_ns["table"] = pd.DataFrame({"x": [1.0, 2, 3, 6], "y": [2.0, 1, 5, 7]})
    shell.run_line_magic("load_ext", "evalspec")

    def run(text, options="--carry", id=None):
        done = shell.run_cell(f"%%evalspec report {options}\n{text}", cell_id=id)
        return done.error_in_exec or shell.user_ns["report"]

    yield run
    InteractiveShell.clear_instance()


def estimate(cell, statistic):
    return cell(f"bootstrap {statistic} with reps = 99").results[0].table.estimate.iloc[0]


def test_declarations_carry_and_a_cell_that_runs_again_replaces_its_own(cell):
    for factor in (5, 2, 2):
        cell(f"let x = {factor} * x\nstatistic half(v) = mean(v) / 2\nterms both = x", id="a")

    assert estimate(cell, "half(x)") == 3
    assert cell("fit y ~ both").results[0].table.index[-1] == "x"
    assert "no column named `both`" in str(cell("fit y ~ both", options=""))
    assert "no column named `both`" in str(cell("fit y ~ both", options="--carry --forget"))


def test_a_simulated_column_keeps_its_values_and_a_failed_cell_leaves_nothing(cell):
    first = cell(
        "data rows(20); let z = normal(0, 1); bootstrap mean(z) with reps = 99", "--carry --seed 7"
    )
    cell("let z = 100 + z; fit z ~ nope")

    assert estimate(cell, "mean(z)") == first.results[0].table.estimate.iloc[0]
