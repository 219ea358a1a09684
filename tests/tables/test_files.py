"""Workbooks, Parquet and Stata; paths; and files that are too large."""

import datetime
import gzip
import hashlib
import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from evalspec import limits
from evalspec.errors import EvalspecError
from evalspec.tables import ReadOptions, read_table

FRAME = pd.DataFrame(
    {
        "code": ["007", "120", "033"],
        "size": [1.234, None, 3.0],
        "day": pd.to_datetime(["2020-04-03", "2020-04-04", "2020-05-01"]),
    },
    index=[9, 2, 4],
)
EXPECTED = {
    "code": ["007", "120", "033"],
    "size": [1.234, None, 3],
    "day": ["2020-04-03", "2020-04-04", "2020-05-01"],
}
FORMATS = ["to_csv", "to_excel", "to_parquet", "to_stata"]


def saved(frame, method, **options):
    buffer = io.BytesIO()
    getattr(frame, method)(buffer, **options)
    return buffer.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize("method", FORMATS)
def test_each_format_is_known_by_its_bytes_and_gives_the_same_table(read, contents, method):
    raw = saved(FRAME, method)
    table = read(raw, name="data")

    assert contents(table) == EXPECTED
    assert table.sha256 == hashlib.sha256(raw).hexdigest()


@pytest.mark.parametrize("method", FORMATS)
def test_missing_codes_work_in_each_format(read, contents, method):
    table = read(saved(pd.DataFrame({"x": [1.5, -999]}), method), missing=("-999",))

    assert contents(table) == {"x": [1.5, None]}
    assert table.missing_spellings("x", np.arange(2))[0].startswith("-999")


@pytest.mark.parametrize("method", FORMATS[1:])
def test_a_truncated_file_is_named_as_such(read, method):
    raw = saved(FRAME, method)

    with pytest.raises(EvalspecError, match="truncated or damaged"):
        read(raw[: len(raw) * 2 // 3])


def test_a_sheet_may_have_titles_margins_and_cells_of_each_type(read, contents):
    noon = datetime.datetime(2020, 4, 3, 12)
    rows = [[], [None, "Report"], [], [None, "ok", "when", 2020], [None, True, noon, "1,5"]]
    table = read(workbook(Data=[*rows, [], [None, False, noon.date(), 2]]), name="t.xlsx")

    assert contents(table) == {
        "ok": ["true", "false"],
        "when": ["2020-04-03T12:00:00", "2020-04-03"],
        "2020": [1.5, 2],
    }
    assert table.locate(1) == "row 2 (row 7 of sheet `Data` of t.xlsx)"


def test_the_decimal_option_leaves_a_workbooks_own_numbers_alone(read, contents):
    raw = workbook(Data=[["x"], [1.234], ["1.234"]])

    assert contents(read(raw, decimal=",")) == {"x": [1.234, 1234]}


def test_a_sheet_is_picked_by_option_else_by_the_specs_names_else_by_order(read):
    raw = workbook(Notes=[["Read me"], ["first"]], A=[["a", "b"], [1, 2]], B=[["c", "d"], [3, 4]])

    assert read(raw, sheet="b").names == read(raw, sheet=3.0).names == ("c", "d")
    assert read(raw, mentioned=["D"]).names == ("c", "d")
    assert [note.message for note in read(raw, name="t.xlsx").notes("a")] == [
        "The table is sheet `A` of t.xlsx; `sheet` can pick `B`."
    ]
    with pytest.raises(EvalspecError, match="did you mean `Notes`"):
        read(raw, sheet="Nots")
    with pytest.raises(EvalspecError, match="has 3 sheets, so there is no sheet 4"):
        read(raw, sheet=4.0)


def test_long_identifiers_in_parquet_stay_apart_beside_a_gap(read):
    frame = pd.DataFrame({"id": pd.array([2**60, None, 2**60 + 1], dtype="Int64")})

    assert read(saved(frame, "to_parquet")).column("id").levels == (str(2**60), str(2**60 + 1))


def test_an_option_for_another_format_is_refused(read):
    with pytest.raises(EvalspecError, match=r"`sheet` is for a workbook, and .* is a text file"):
        read("a\n1\n", sheet=1.0)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("auto.csv", "no such file: .*auto.csv\n  hint: did you mean `autos.csv`"),
        ("https://example.invalid/autos.csv", "never a URL"),
        ("s3://bucket/autos.csv", "never a URL"),
        (".", "is a folder"),
        ("a\0b", "no such file"),
        ("a" * 5000, "cannot read|no such file"),
    ],
    ids=["misspelled", "https", "s3", "folder", "NUL", "long"],
)
def test_a_path_must_name_a_local_file(tmp_path, name, message):
    (tmp_path / "autos.csv").write_text("a\n1\n")

    with pytest.raises(EvalspecError, match=message):
        read_table(tmp_path / name, ReadOptions())


def test_errors_name_the_file_as_it_was_given(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    Path("in/t.csv").write_text("a\n1\n2\nx\n")

    with pytest.raises(EvalspecError, match=r"\(line 4 of in.t\.csv\)"):
        read_table(Path("in/t.csv"), ReadOptions()).column("a")


@pytest.mark.parametrize("method", FORMATS)
def test_each_format_is_held_to_the_limit_on_cells(read, contents, monkeypatch, method):
    monkeypatch.setattr(limits, "CELLS", replace(limits.CELLS, most=8))

    with pytest.raises(EvalspecError, match="too many cells"):
        contents(read(saved(FRAME, method)))


def test_a_huge_text_file_is_refused_from_its_start(tmp_path):
    path = tmp_path / "huge.csv"
    with path.open("wb") as file:
        file.write(b"1,2\n" * 300_000)
        file.truncate(2**31)  # A hole, which takes no room on the disk.

    with pytest.raises(EvalspecError, match="too many cells"):
        read_table(path, ReadOptions())


@pytest.mark.parametrize(
    ("filling", "message"), [(b"0,0\n", "too many cells"), (b"aaaa", "unpacks to")]
)
def test_a_gzip_bomb_is_refused_before_it_is_unpacked(read, filling, message):
    ten_gigabytes = gzip.compress(filling * 1_000_000) * 2500

    with pytest.raises(EvalspecError, match=message):
        read(ten_gigabytes)


def test_a_stray_cell_in_the_far_corner_of_a_sheet_is_refused(read):
    with pytest.raises(EvalspecError, match="reaches to XFD1000, with only 2 cells"):
        read(workbook(Data=[["a"], *[[]] * 998, {"XFD": 1}]))


def test_a_label_merged_over_rows_belongs_to_each_of_them(read):
    index = pd.MultiIndex.from_product([["north", "south"], [1, 2]], names=["site", "plot"])
    table = read(saved(pd.DataFrame({"y": [5, 6, 7, 9]}, index), "to_excel"))

    assert list(table.column("site").values) == [0, 0, 1, 1]


def test_a_failed_formula_is_not_taken_for_an_empty_cell(read, contents):
    assert contents(read(workbook(Data=[["x"], [1], ["#N/A"]]))) == {"x": [1, None]}
    with pytest.raises(EvalspecError, match="`#DIV/0!` in row 3"):
        read(workbook(Data=[["x"], [1], [2], ["#DIV/0!"]])).column("x")


def test_a_zipped_csv_is_not_called_a_damaged_workbook(read):
    with pytest.raises(EvalspecError, match="a zip archive, but not an xlsx workbook"):
        read(saved(FRAME, "to_csv", compression="zip"))
