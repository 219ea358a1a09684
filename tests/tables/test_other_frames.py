"""polars, Arrow and DuckDB give what pandas gives, wherever a frame is taken."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from IPython.core.interactiveshell import InteractiveShell

import evalspec
from evalspec.errors import EvalspecError
from evalspec.tables import from_frame

DRAWS = np.random.default_rng(0).normal(size=(2, 40))
FRAME = pd.DataFrame(
    {
        "y": DRAWS[0],
        "x": [None, *DRAWS[1, 1:]],
        "g": ["b", "a"] * 20,
        "ok": [True, True, False, False] * 10,
        "day": pd.date_range("2020", periods=40),
    }
)
KINDS = {
    "polars": pl.from_pandas,
    "lazy": lambda frame: pl.from_pandas(frame).lazy(),
    "arrow": pa.Table.from_pandas,
    "duckdb": duckdb.from_df,
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_frame_fits_and_predicts_as_pandas_does(kind):
    frame = KINDS[kind](FRAME)
    expected = evalspec.run("fit y ~ .", FRAME).results[0]
    report = evalspec.run("fit y ~ .", frame)

    pd.testing.assert_frame_equal(report.results[0].table, expected.table)
    pd.testing.assert_series_equal(expected.predict(frame), expected.predict(FRAME))
    assert from_frame(frame, "d").sha256 != from_frame(KINDS[kind](FRAME[1:]), "d").sha256


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("formula", ["y ~ x + g", "ok ~ y", "y ~ ok + (1 | g)"])
def test_the_library_model_predicts_any_frame(kind, formula):
    model = evalspec.run(f"fit {formula}", FRAME).results[0].model

    pd.testing.assert_series_equal(model.predict(KINDS[kind](FRAME)), model.predict(FRAME))


def test_an_enum_has_an_order_and_a_plain_category_has_none():
    doses = pl.DataFrame({"met": ["low", "high"]}, {"met": pl.Categorical})
    doses = doses.with_columns(ranked=pl.Series(["low", "high"], dtype=pl.Enum(["low", "high"])))
    query = duckdb.sql("select 'high'::enum('low', 'high') as ranked, interval 36 hour as wait")

    assert from_frame(doses, "d").column("met").levels == ("high", "low")
    for frame in (doses, query):
        assert from_frame(frame, "d").column("ranked").levels == ("low", "high")
    assert from_frame(query, "d").column("wait").values[0] == 1.5


def test_a_query_that_fails_gives_its_reason():
    with pytest.raises(EvalspecError, match=r"cannot read data: .*nope"):
        evalspec.run("fit y ~ x", pl.LazyFrame({"y": [1]}).select("nope"))


def test_the_magic_finds_a_frame_and_runs_no_other_query():
    runs = []
    other = pl.LazyFrame({"z": [1]}).map_batches(lambda frame: runs.append(1) or frame)
    shell = InteractiveShell.instance()
    try:
        shell.push({"cars": duckdb.from_df(FRAME), "other": other})
        shell.run_line_magic("load_ext", "evalspec")
        shell.run_cell_magic("evalspec", "report", "fit y ~ x")
        assert list(shell.user_ns["report"].results[0].table.index) == ["Intercept", "x"]
    finally:
        InteractiveShell.clear_instance()
    assert not runs
