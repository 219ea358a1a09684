"""DataFrames keep their types, and are never modified."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from evalspec.errors import EvalspecError
from evalspec.tables import from_frame

DAY = datetime.date(2020, 4, 3)


@pytest.mark.parametrize(
    ("series", "kind", "expected"),
    [
        (pd.Series([1.5, np.nan]), "number", [1.5, None]),
        (pd.Series([1, 2], dtype="uint8"), "number", [1, 2]),
        (pd.Series([1, None], dtype="Int64"), "number", [1, None]),
        (pd.Series([1.5, None], dtype="Float32"), "number", [1.5, None]),
        (pd.Series([1.5, None], dtype="double[pyarrow]"), "number", [1.5, None]),
        (pd.Series([0.0, 2.0], dtype="Sparse[float]"), "number", [0, 2]),
        (
            pd.Series([1.234, Decimal("2.500"), 3, None], dtype=object),
            "number",
            [1.234, 2.5, 3, None],
        ),
        (pd.Series(["1.5", "?"]), "number", [1.5, None]),
        (pd.Series([pd.Timedelta(hours=36), None]), "number", [1.5, None]),
        (pd.Series([True, False]), "boolean", ["true", "false"]),
        (pd.Series([True, None], dtype="boolean"), "boolean", ["true", None]),
        (pd.Series([True, None], dtype="bool[pyarrow]"), "boolean", ["true", None]),
        (pd.Series([True, None], dtype=object), "boolean", ["true", None]),
        (pd.Series(["b", None], dtype="string"), "text", ["b", None]),
        (pd.Series(["b", None], dtype=pd.ArrowDtype(pa.string())), "text", ["b", None]),
        (pd.Series([["a"], b"b", "\ud800"], dtype=object), "text", ["['a']", "b", "\\ud800"]),
        (pd.Series([4, None, 6], dtype="category"), "text", ["4", None, "6"]),
        (pd.Series(["NA", "EU"], dtype="category"), "text", ["NA", "EU"]),
        (pd.Series([2**53, 2**53 + 1]), "text", [str(2**53), str(2**53 + 1)]),
        (pd.Series(pd.to_datetime([DAY, None])), "date", ["2020-04-03", None]),
        (pd.Series([DAY, None]), "date", ["2020-04-03", None]),
        (pd.Series([DAY, None], dtype="date32[pyarrow]"), "date", ["2020-04-03", None]),
        (pd.Series([pd.Period("2020Q2")]), "date", ["2020-04-01"]),
        (pd.Series([pd.Timestamp(DAY, tz="Asia/Tokyo")]), "date", ["2020-04-03"]),
        (pd.Series([], dtype=object), "number", []),
    ],
)
def test_each_dtype_has_its_kind_and_values(contents, series, kind, expected):
    frame = series.to_frame("x")
    before = frame.copy()
    table = from_frame(frame, "d")

    assert (table.column("x").kind, contents(table)["x"]) == (kind, expected)
    assert table.sha256 == from_frame(before, "d").sha256
    pd.testing.assert_frame_equal(frame, before)


def test_a_categorical_keeps_its_declared_order():
    dose = pd.Categorical(["high", "low"], categories=["low", "mid", "high"])
    column = from_frame(pd.DataFrame({"dose": dose}), "d").column("dose")

    assert (column.levels, list(column.values)) == (("low", "mid", "high"), [2, 0])


@pytest.mark.parametrize("width", [3, 300])
def test_floats_are_shared_with_the_frame_but_cannot_be_written(width):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(5, width)))
    values = from_frame(frame, "d").column("2").values

    # pandas 2 cannot share them safely.
    assert np.shares_memory(values, frame[2].to_numpy()) != pd.__version__.startswith("2.")
    assert list(values) == list(frame[2])
    assert not values.flags.writeable


def test_an_index_is_a_column_that_a_dot_skips(contents):
    frame = pd.DataFrame({"y": [1.0, 2.0]}, pd.date_range(DAY, periods=2, name="day"))
    table = from_frame(frame, "d")

    assert table.row_labels == ("day",)
    assert table.column("day").spell(table.column("day").values[1]) == "2020-04-04"
    assert from_frame(frame.rename_axis(None), "d").names == ("y", "index")
    assert from_frame(frame.reset_index(drop=True), "d").names == ("y",)


def test_labels_that_are_not_strings_become_names():
    frame = pd.DataFrame([[1, 2]], columns=pd.MultiIndex.from_tuples([("y", ""), ("x", 2020)]))

    assert from_frame(frame, "d").names == ("y", "x 2020")


def test_times_keep_their_order_when_the_clocks_go_back():
    times = pd.date_range("2021-10-31 00:00", periods=6, freq="30min", tz="UTC")
    table = from_frame(pd.DataFrame({"t": times.tz_convert("Europe/Berlin")}), "d")

    assert np.diff(table.column("t").values) == pytest.approx([1 / 48] * 5)
    assert [note.code for note in table.notes("t")] == ["time-zone"]


@pytest.mark.parametrize("odd", [np.inf, "twelve"])
def test_a_bad_value_is_located_by_its_index(odd):
    table = from_frame(pd.DataFrame({"x": [1.0, 2.0, odd]}, index=list("abc")), "d")

    with pytest.raises(EvalspecError, match=r"in row 3 \(index c of d\)") as refusal:
        table.column("x")
    assert "in the frame" in refusal.value.hint


def test_the_hash_follows_the_content():
    frames = [{"x": [1.0]}, {"x": [2.0]}, {"y": [1.0]}, {"x": ["a"]}, {"x": ["b"]}]

    assert len({from_frame(pd.DataFrame(frame), "d").sha256 for frame in frames}) == 5
