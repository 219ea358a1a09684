"""Files that store types and labels: Stata, SPSS, SAS, Parquet, Arrow and workbooks."""

import datetime
import io
from decimal import Decimal
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.feather
import pyarrow.parquet
import pyreadstat
import pytest

from evalspec.errors import EvalspecError
from evalspec.tables import ReadOptions, read_table

CODES = pd.DataFrame(
    {"scale": [0, 4, 10, 7], "agree": [2, 1, -2, 1], "job": [1, 2, 3, 1], "age": [30, 99, 41, 52]}
)
LABELS = {
    "scale": {0: "Left", 10: "Right"},
    "agree": {-2: "No answer", 1: "Yes", 2: "No"},
    "job": {1: "Clerk", 2: "Other", 3: "Other"},
    "age": {99: "Refused"},
}


@pytest.mark.parametrize("form", ["parquet", "feather"])
def test_each_column_of_a_wide_file_is_its_own_in_any_order(tmp_path, form):
    names = [f"x{place}" for place in range(450)]
    getattr(pd.DataFrame([range(450), range(1, 451)], columns=names), f"to_{form}")(tmp_path / "t")

    table = read_table(tmp_path / "t", ReadOptions())

    for place in (449, 0, 3, 4, 448, 200):
        assert table.column(names[place]).values.tolist() == [place, place + 1]


@pytest.fixture
def labelled():
    buffer = io.BytesIO()
    CODES.to_stata(buffer, value_labels=LABELS, write_index=False)
    return buffer.getvalue()


@pytest.mark.parametrize("is_spss", [False, True])
def test_labels_are_levels_and_a_scale_is_its_numbers(read, labelled, tmp_path, is_spss):
    pyreadstat.write_sav(CODES, tmp_path / "s", variable_value_labels=LABELS)
    table = read((tmp_path / "s").read_bytes() if is_spss else labelled)

    assert table.column("agree").levels == ("No answer", "Yes", "No")
    assert list(table.column("scale").values) == [0, 4, 10, 7]
    assert "0 is `Left` and 10 is `Right`" in table.notes("scale")[0].message
    assert table.column("job").levels == ("Clerk", "Other")
    assert "`Other` to several codes" in table.notes("job")[0].message
    assert table.as_read()["agree"].to_pylist() == ["No", "Yes", "No answer", "Yes"]


@pytest.mark.parametrize("missing", [(-2.0, 99.0), ("No answer", "Refused")])
def test_missing_matches_codes_and_labels(read, contents, labelled, missing):
    table = read(labelled, missing=missing)

    assert contents(table)["agree"] == ["No", "Yes", None, "Yes"]
    assert contents(table)["age"] == [30, None, 41, 52]
    assert table.notes("age") == ()
    assert contents(read(labelled, missing=missing, numbers="agree"))["agree"] == [2, 1, None, 1]


def test_a_code_for_no_answer_is_not_averaged_unasked(read, labelled):
    with pytest.raises(EvalspecError, match=r"`Refused` in row 2 .* code 99"):
        read(labelled).column("age")
    assert list(read(labelled, numbers="age").column("age").values) == [30, 99, 41, 52]


def test_spss_has_labelled_text_and_missing_values_of_its_own(read, contents, tmp_path):
    frame = pd.DataFrame({"sex": ["m", "f"], "y": [9, 1], "at": [datetime.time(6)] * 2})
    labels = {"sex": {"m": "Male", "f": "Female"}}
    pyreadstat.write_sav(
        frame, tmp_path / "s", variable_value_labels=labels, missing_ranges={"y": [9]}
    )

    assert contents(read((tmp_path / "s").read_bytes())) == {
        "sex": ["Male", "Female"],
        "y": [None, 1],
        "at": [0.25, 0.25],
    }


@pytest.mark.parametrize("write", [pyreadstat.write_xport, pyreadstat.write_por])
def test_transport_files_are_known_by_their_bytes(read, contents, tmp_path, write):
    write(pd.DataFrame({"Y": [1.5, None], "G": ["a", "b"]}), tmp_path / "t")

    assert contents(read((tmp_path / "t").read_bytes())) == {"Y": [1.5, None], "G": ["a", "b"]}


def test_a_sas_data_set_has_its_numbers_text_and_dates(read, contents):
    # R's `haven::write_sas` wrote these values, since pyreadstat cannot write the format.
    table = read(Path(__file__).with_name("visits.sas7bdat.gz").read_bytes())

    assert contents(table) == {
        "y": [1.5, None, 3],
        "arm": ["a", "b", "a"],
        "day": ["2020-04-03", "1959-12-31", None],
    }


def stored(write, table, **options):
    buffer = io.BytesIO()
    write(table, buffer, **options)
    return buffer.getvalue()


def test_a_column_that_claims_petabytes_is_refused(read):
    table = pa.table({"x": [1.5] * 3, "y": [2.5] * 3})
    raw = stored(pa.feather.write_feather, table, compression="lz4")
    # Each packed buffer starts with its unpacked size, and then LZ4's signature.
    above, _, below = raw.rpartition((24).to_bytes(8, "little") + b'\x04"M\x18')
    damaged = above + (2**52).to_bytes(8, "little") + b'\x04"M\x18' + below

    with pytest.raises(EvalspecError, match="does not fit in memory"):
        read(damaged).column("y")


def dictionary(values, ordered):
    return pa.DictionaryArray.from_arrays([0, 1, None], values, ordered=ordered)


@pytest.mark.parametrize("write", [pa.parquet.write_table, pa.feather.write_feather])
def test_arrows_types_keep_their_meaning(read, contents, write):
    columns = {
        "met": dictionary(["low", "high"], False),
        "ranked": dictionary(["low", "high"], True),
        "cyl": dictionary([10, 4], False),
        "until": [datetime.date(9999, 12, 31), datetime.date(1200, 1, 1), None],
        "price": [Decimal("0.10"), Decimal("1.25"), None],
        "at": [datetime.time(6), datetime.time(12), None],
        "tags": [["a"], [], None],
    }
    table = read(stored(write, pa.table(columns)))

    levels = [table.column(name).levels for name in ("met", "ranked", "cyl")]
    assert levels == [("high", "low"), ("low", "high"), ("4", "10")]
    assert table.column("until").spell(table.column("until").values[0]) == "9999-12-31"
    assert [table.column(name).values[0] for name in ("price", "at")] == [0.1, 0.25]
    with pytest.raises(EvalspecError, match=r"`tags` .* holds lists"):
        table.column("tags")
    assert stored(pa.csv.write_csv, table.as_read()).count(b"\n") == 4


def test_sparks_far_dates_do_not_wrap(read, contents):
    table = pa.table({"until": [datetime.datetime(9999, 12, 31)]})
    raw = stored(pa.parquet.write_table, table, use_deprecated_int96_timestamps=True)

    assert contents(read(raw)) == {"until": ["9999-12-31"]}


def test_what_pandas_stores_comes_back(read, contents):
    frame = pd.DataFrame(
        {"cyl": pd.Categorical([8, 4]), "q": pd.period_range("2020Q1", periods=2, freq="Q")}
    )
    table = read(frame.rename_axis("run").to_parquet())

    assert contents(table) == {"cyl": ["8", "4"], "q": ["2020-01-01", "2020-04-01"]}
    assert list(table.column("run").values) == [0, 1]
    assert read(frame.set_axis(pd.date_range("2020", periods=2)).to_parquet()).row_labels == (
        "index",
    )


def test_only_the_columns_in_use_are_read(read):
    raw = stored(pa.parquet.write_table, pa.table({"spoilt": [1.5] * 9, "sound": [2.5] * 9}))
    table = read(raw[:5] + b"\xff" * 20 + raw[25:])

    assert table.column("sound").values[0] == 2.5
    with pytest.raises(EvalspecError, match="cannot be read"):
        table.column("spoilt")


def sheet(cells, shown=None):
    book = openpyxl.Workbook()
    for row, cell in enumerate(["x", *cells], 2):
        book.active.cell(row, 2, "n" if row == 2 else row)
        target = book.active.cell(row, 3, cell)
        target.number_format = shown or target.number_format
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize("shown", ["h:mm", "[h]:mm:ss", "mm:ss"])
def test_times_and_durations_are_days(read, contents, shown):
    table = read(sheet([0.25, 0.5, 1.25, 2], shown))

    assert contents(table)["x"] == [0.25, 0.5, 1.25, 2]
    assert [note.code for note in table.notes("x")] == ["durations"]


@pytest.mark.parametrize(("shown", "notes"), [("0%", 1), ("0.0%", 1), ('0.0"%"', 0), ("0.0", 0)])
def test_a_cell_shown_as_a_percentage_has_a_note(read, shown, notes):
    table = read(sheet([0.125, 0.5], shown))

    assert ["12.5% is 0.125" in note.message for note in table.notes("x")] == [True] * notes
    assert table.notes("n") == ()


def test_a_failed_formula_is_never_a_level(read, contents):
    raw = sheet(["a", "#N/A", "#REF!", "b"])

    with pytest.raises(EvalspecError, match=r"`#REF!` in row 3 .* spreadsheet's error"):
        read(raw).column("x")
    assert contents(read(raw, missing=("#REF!", "#N/A")))["x"] == ["a", None, None, "b"]


def test_half_converted_dates_are_refused(read):
    swapped = [datetime.date(2021, month, 3) for month in (11, 12)]

    with pytest.raises(EvalspecError, match=r"`13/03/2021` in row 3 .*half-converted"):
        read(sheet([*swapped, "13/03/2021"])).column("x")
    assert read(sheet([datetime.date(2021, 3, 14), "15/03/2021"])).column("x").kind == "date"


def test_the_reason_for_refusing_a_workbook_is_passed_on(read):
    raw = bytearray(sheet([1, 2]))
    raw[raw.index(b"_rels/.rels") - 20] ^= (
        1  # The time in a local header, which the directory repeats.
    )

    with pytest.raises(EvalspecError, match=r"time mismatch.*\n.*save it again"):
        read(bytes(raw), name="t.xlsx")
