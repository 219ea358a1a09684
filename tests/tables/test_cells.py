"""A column is read as one kind, where its cells leave no doubt."""

import numpy as np
import pytest

from evalspec.errors import EvalspecError

SEATS = [f"{row}{letter}" for row in range(1, 9) for letter in "ABCDEF"]


@pytest.fixture
def column_of(read):
    """A file whose column `x` has these cells."""

    def column_of(cells, sep=",", beside="1", **options):
        rows = "".join(f'"{cell}"{sep}"{beside}"\n' for cell in cells)
        return read(f"x{sep}other\n{rows}", **options)

    return column_of


@pytest.mark.parametrize(
    ("cells", "expected", "codes"),
    [
        (["1e3", "+.5", "-2.", "1.5E-2"], [1000, 0.5, -2, 0.015], []),
        (["1.234", "2.500"], [1.234, 2.5], []),
        (["1,234.5", "12,000"], [1234.5, 12000], []),
        (["1,234", "1,000,000"], [1234, 1e6], []),
        (["1.234", "1.234,5"], [1234, 1234.5], []),
        (["1,234", "0,125"], [1.234, 0.125], []),
        (["1\u202f234,5", "12\xa0000"], [1234.5, 12000], []),
        (["1’234.50", "12'000"], [1234.5, 12000], []),
        (["12,34,567", "1,000"], [1234567, 1000], []),
        (["−1.5", "2-", "１２", "٣"], [-1.5, -2, 12, 3], []),
        (["$1,200.50", "-$3", "$-4", "5"], [1200.5, -3, -4, 5], ["currency"]),
        (["1,5 €", "2 €"], [1.5, 2], ["currency"]),
        (["($3.50)", "$ (2)", "$1"], [-3.5, -2, 1], ["brackets", "currency"]),
        (["12.5%", "-3 %", "0"], [12.5, -3, 0], ["percentages"]),
        (["1", "", "NA", "N/A", "NaN", "null", "?", "n/a", "NULL"], [1] + [None] * 8, []),
        (["01", "12"], [1, 12], []),
        (["1700000000000000000", "1700000001000000000"], [1.7e18, 1.700000001e18], []),
        (["007", "120"], ["007", "120"], ["codes"]),
        (
            ["9007199254740993", "9007199254740992"],
            ["9007199254740993", "9007199254740992"],
            ["codes"],
        ),
        (["TRUE", "false", "True", "NA"], ["true", "false", "true", None], []),
        (["T", "F"], ["true", "false"], []),
        (["WAHR", "FALSCH"], ["true", "false"], []),
        (["F", "F"], ["F", "F"], []),
        (["yes", "no"], ["yes", "no"], []),
        (["None", "Na", "K"], ["None", "Na", "K"], ["not-missing"]),
        (["4", "4", "4", "f", "r"], ["4", "4", "4", "f", "r"], []),
        (["18-24", "25-34", "65+"], ["18-24", "25-34", "65+"], []),
        (SEATS, SEATS, []),
        (["A+", "A-"], ["A+", "A-"], []),
        (["Audi", "audi"], ["Audi", "audi"], ["similar-levels"]),
        (["10 mg", "20 mg"], ["10 mg", "20 mg"], ["units"]),
        (["2009-10", "2010-11", "2012-13"], ["2009-10", "2010-11", "2012-13"], []),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"], []),
        (["2020-04-03", "2020/4/13", "NA"], ["2020-04-03", "2020-04-13", None], []),
        (["03/04/2020", "13/04/2020"], ["2020-04-03", "2020-04-13"], []),
        (["3/4/2020", "4/13/2020 1:05 PM"], ["2020-03-04", "2020-04-13T13:05:00"], []),
        (["01/01/2020", "01/01/2021"], ["2020-01-01", "2021-01-01"], []),
        (["03.04.2020", "1.2.1900 12:00"], ["2020-04-03", "1900-02-01T12:00:00"], []),
        (["3 Apr 2020", "Friday, April 3rd, 2020", "03APR2020"], ["2020-04-03"] * 3, []),
        (["3-Apr-20", "31/12/69"], ["2020-04-03", "1969-12-31"], ["short-years"]),
        (["2020-04", "Apr 2020", "2020年4月"], ["2020-04-01"] * 3, []),
        (["2020-04-03T10:00:00Z", "2020-04-03 10:00Z"], ["2020-04-03T10:00:00"] * 2, []),
        (
            ["2020-04-03T15:30+05:30", "2020-04-03 06:30-0330"],
            ["2020-04-03T10:00:00"] * 2,
            ["time-zone"],
        ),
    ],
)
def test_cells_have_the_values_that_a_person_reads(column_of, contents, cells, expected, codes):
    table = column_of(cells)

    assert contents(table)["x"] == expected
    assert [note.code for note in table.notes("x")] == codes


@pytest.mark.parametrize(
    ("cells", "message", "hint"),
    [
        (
            ["1", "2", "about 3"],
            r"`about 3` in row 3 \(line 4 of .*not a number",
            'missing = ["about 3", "NA"',
        ),
        ([*"12345" * 20, "5x"], "`5x` in row 101", 'text = ["x"]'),
        (["1", "2", *"." * 30], r"`\.` in row 3 .* and 29 more", 'missing = ["."'),
        (["kg", "1", "2"], "`kg` in row 1", "units"),
        (["1", "2", "10²"], "`10²` in row 3", "correct it"),
        (["1", "2", "1_000"], "`1_000` in row 3", "correct it"),
        (["1.5", "-Inf"], "`-Inf` in row 2 .*not a finite number", "missing"),
        (["1.5", "1e999"], "`1e999` in row 2 .*not a finite number", "missing"),
        (["950", "1,234"], "`1,234` in row 2 .*could be 1234 or 1.234", 'decimal = ","'),
        (["1.5", "2,5"], "`2,5` in row 2 .*`1.5` has a decimal point", "same decimal mark"),
        (["50%", "0.5"], "`0.5` in row 2 .*same unit as `50%`", "one unit"),
        (["$5", "€5"], "`€5` in row 2 .*same unit", "one unit"),
        ([f"{n} kg" for n in range(20)], "`0 kg` in row 1 .*because of its `kg`", "bare numbers"),
        ([f"{n}.5{'kM'[n % 2]}" for n in range(20)], "`0.5k` in row 1", "one unit"),
        ([f"'{n}" for n in range(20)], "`'0` in row 1", "bare numbers"),
        (["2.5", "<0.5", "<1", "-"], "`<0.5` in row 2", "missing"),
        (["03/04/2020", "05/04/2020"], "row 1 .*3 April 2020 or 4 March 2020", 'dates = "mdy"'),
        (["13/04/2020", "04/13/2020"], "`04/13/2020` in row 2 .*order dmy", "correct it"),
        (["2021-02-28", "2021-02-29"], "`2021-02-29` in row 2 .*not a date", "correct it"),
        (["2021-02-27", "2021-02-28", "soon"], "`soon` in row 3 .*not a date", "missing"),
        (["2021-02-27 25:00"], "not a time of day", "correct it"),
    ],
)
def test_a_doubtful_cell_is_refused_with_its_row_and_the_way_out(column_of, cells, message, hint):
    table = column_of(cells)

    with pytest.raises(EvalspecError, match=f"column `x` has .*{message}") as refusal:
        table.column("x")
    assert hint in refusal.value.hint


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1.234", "950"], {"sep": ";", "decimal": ","}, [1234, 950]),
        (["1.234", "950"], {"sep": ";", "decimal": "."}, [1.234, 950]),
        (["1.234", "950"], {"sep": ";", "beside": "0,5"}, [1234, 950]),
        (["1.234", "950"], {"sep": ";", "beside": "0.5"}, [1.234, 950]),
        (["03/04/2020"], {"dates": "dmy"}, ["2020-04-03"]),
        (["03/04/2020"], {"dates": "mdy"}, ["2020-03-04"]),
        (["20-04-03"], {"dates": "ymd"}, ["2020-04-03"]),
        (["NA", "EU", "-999", ""], {"missing": ("-999",)}, ["NA", "EU", None, None]),
        (["1", "-999", "-999.00"], {"missing": (-999.0,)}, [1, None, None]),
        (["1", "inf"], {"missing": "inf"}, [1, None]),
        (["3", "4", "5more"], {"text": ("X",)}, ["3", "4", "5more"]),
        (["007", "120"], {"numbers": "x"}, [7, 120]),
    ],
)
def test_an_option_or_the_other_columns_settle_a_doubt(
    column_of, contents, cells, options, expected
):
    assert contents(column_of(cells, **options))["x"] == expected


def test_a_point_is_in_doubt_between_semicolons(column_of):
    with pytest.raises(EvalspecError, match=r"could be 1\.234 or 1234"):
        column_of(["1.234", "950"], sep=";").column("x")


def test_levels_sort_as_in_r(column_of):
    assert column_of(["Yes", "no", "maybe"]).column("x").levels == ("maybe", "no", "Yes")


def test_missing_cells_are_reported_as_they_were_spelled(column_of):
    table = column_of(["1", " ? ", "", "NA", "2"])

    assert table.missing_spellings("x", np.arange(3)) == ("", "?")
    assert table.missing_spellings("x", np.array([0, 4])) == ()
