"""What survey tools, agencies and R write above, under and among a table's values."""

import datetime

import pytest

import evalspec
from evalspec.column import level_order
from evalspec.errors import EvalspecError

ROWS = "1,F,10\n2,M,20\n3,F,30\n4,M,40\n"
KEYS = ",".join(f'"{{""ImportId"":""QID{n}""}}"' for n in range(3))
LABELS = {
    "Qualtrics": f'Response ID,"What is your sex?\nPick one",How old are you?\n{KEYS}\n',
    "Qualtrics, without keys": "Response ID,What is your sex?,How old are you?\n",
    "SurveyMonkey": ",Response,Open-Ended Response\n",
    "census": "Geography,Sex of householder,Estimate!!Total:\n",
    "units": ",,years\n",
    "signs for units": ",-,$\n",
    "units in brackets": "[-],[-],[kg]\n",
    "a logger's two rows": "RN,,Volts\n,,Avg\n",
    "USGS": "5s,15s,14n\n",
    "a rule": "---,---,---\n",
    "a comment": "# a number,a letter,\n",
}


def codes(table, name):
    return [note.code for note in table.notes(name)]


@pytest.mark.parametrize("options", [{}, {"header": 1.0}, {"mentioned": ["sex"]}])
@pytest.mark.parametrize("labels", LABELS)
def test_plain_labels_are_skipped_with_a_note(read, contents, labels, options):
    table = read("id,sex,y\n" + LABELS[labels] + ROWS, **options)

    assert contents(table) == contents(read("id,sex,y\n" + ROWS))
    assert codes(table, "sex") == ["label-rows"]
    assert f"line {LABELS[labels].count(chr(10)) + 2} " in table.locate(0)


@pytest.mark.parametrize(
    "text",
    [
        "id,sex,y\n0,X,\n" + ROWS,
        "id,sex,y\n0,Response,5\n" + ROWS,
        "id,sex,y\n,F,\n" + ROWS,
        "id,sex,y\n0,F,absent\n" + ROWS,
        "id,sex,y\nNA,X,NA\n" + ROWS,
        "geo,a,b\nAA,:,:\nBB,1,2\nCC,3,4\n",
        "geo,a,b\nAA,1 p,2 e\nBB,1,2\nCC,3,4\n",
        "site,a,b\nAA,<0.5,n.d.\nBB,1,2\nCC,3,4\n",
        "name,town\nAda,Paris\nBo,Rome\nCy,Rome\nDi,Oslo\nEd,Oslo\n",
        "asked,reply\nWhy is that?,yes\nHow so?,no\nWhen?,yes\n",
        "geo,a,b,c\nAA,: z,: c,: u\nBB,1,2,3\nCC,3,4,5\n",
        "name,a,b,c\nAda,nan,NULL,None\nBo,1,2,3\nCy,3,4,5\n",
        "item,waist,leg,price\nshirt,L,L,9.5\njeans,30,32,20.5\nshorts,32,12,8.5\n",
        "comment,who\nGreat!!,Ada\n" + "".join(f"ok,guest {n}\n" for n in range(9)),
        "name x y\n" + "Ada . .\n" * 5 + "Bo 1 2\nCy 3 4\n",
        "id,arm\nfirst,Response\nsecond,None\nthird,None\n",
    ],
)
def test_an_unusual_first_row_of_data_is_kept(read, text):
    assert read(text).rows == text.count("\n") - 1


def test_wording_is_found_in_a_table_without_numbers(read):
    assert read("Q1,Q2\nDo you drive?,Your town\n" + "Yes,York\nNo,Bath\n" * 4).rows == 8


def test_a_doubtful_row_is_refused_until_a_range_settles_it(read):
    text = "Q1,Q2\nDrives,Town\n" + "Yes,York\nNo,Bath\n" * 4

    with pytest.raises(EvalspecError, match=r"line 2 of .* may hold labels: `Drives`"):
        read(text)
    assert [read(text, header=range(1, last + 1)).rows for last in (1, 2, 3)] == [9, 8, 7]


@pytest.mark.parametrize("label", ["Response", ""])
def test_the_answers_to_one_question_take_their_labels_as_names(read, label):
    table = read(
        f"id,sex,Pets?,,,,,\n,{label},Cat,Dog,Fish,Bird,Mouse,Horse\n1,F,Cat,,,,,\n"
        "2,M,,Dog,,,Mouse,\n3,F,Cat,,Fish,,,\n4,F,,,,Bird,,Horse\n",
        mentioned=["sex"],
    )

    assert table.names[:5] == ("id", "sex", "Pets?", "Dog", "Fish")
    assert list(table.column("sex").values) == [0, 1, 0, 0]


def test_an_error_about_a_name_tells_of_skipped_lines(tmp_path):
    (tmp_path / "t.csv").write_text("Survey\nid,sex,y\n,,years\n" + ROWS)

    with pytest.raises(
        EvalspecError, match=r"from line 2, skipping line 1 \(`Survey`\) and line 3"
    ):
        evalspec.run("bootstrap mean from age", tmp_path / "t.csv")


SPACED = "  2001  10.5  3\n  2002  20.5  4\n  2003  30.5  5\n"
PROSE = [
    "# Yearly means\n# These may be revised\n#\n",
    '# A "quote that never ends\n' + "# Terms of use, and more; see below\n" * 150,
    "Oxford\nLocation: 450900E 207200N, Lat 51.761 Lon -1.262, 63 metres\nData are provisional.\n",
    "% Made by a model\n% in 2020\n\n",
    "Three word title\n",
]


@pytest.mark.parametrize("prose", PROSE)
@pytest.mark.parametrize(
    "top",
    ["year mean n\n", "# year mean n\n", "year mean n\n degC days\n", "#year mean n\n#yr m s\n"],
)
def test_prose_above_a_spaced_table_is_skipped(read, contents, prose, top):
    table = read(prose + top + SPACED, mentioned=["mean"])

    assert contents(table)["mean"] == [10.5, 20.5, 30.5]
    assert "title-rows" in codes(table, "mean")


@pytest.mark.parametrize("prose", PROSE)
def test_prose_is_skipped_without_a_header_too(read, contents, prose):
    table = read(prose + SPACED, header=False)

    assert contents(table)["column2"] == [10.5, 20.5, 30.5]
    assert codes(table, "column2") == ["title-rows"]


def test_one_unit_does_not_hide_the_header_above_it(read):
    assert read("Oxford\nid colour weight\nkg\n1 red 2.5\n2 blue 3.5\n").rows == 2


@pytest.mark.parametrize(
    "text",
    [
        "county,farms,acres\nAlpine,(D),(D)\nButte,2,3\nKern,3,4\n",
        "area,a,b,c\nScilly,[c],[x],[z]\nDevon,2,3,4\nKent,3,4,5\n",
        "item,size\nshirt,L\nshoe,38\nboot,40\n",
        "treatment,site\nTreatment,Leeds\n" + "".join(f"Placebo,site {n}\n" for n in range(9)),
    ],
)
def test_one_letter_or_one_name_again_is_not_plainly_a_label(read, text):
    with pytest.raises(EvalspecError, match="may hold labels"):
        read(text)


def test_names_may_follow_a_label_below_prose_that_has_figures(read, contents):
    text = "Norris\n36 Observations\nB0 -0.26 0.23\nData: y x\n1.5 2\n2.5 3\n3.5 4\n"

    assert contents(read(text, mentioned=["y"])) == {"y": [1.5, 2.5, 3.5], "x": [2, 3, 4]}


def test_two_stray_words_are_not_plainly_labels(read):
    with pytest.raises(EvalspecError, match="may hold labels: `Ada`"):
        read("name,pre,post\nAda,withdrew,ill\nBo,2,3\nCy,3,4\n")


def test_the_specs_names_tell_words_in_one_cell_from_cells(read):
    people = read("# Two people\nname sex\nAda F\nBo M\n", mentioned=["sex"])
    doses = read("dose given\n10 mg\n20 mg\n", mentioned=["dose_given"])

    assert (people.names, doses.names) == (("name", "sex"), ("dose given",))


def test_a_short_first_row_is_not_taken_for_prose(read):
    with pytest.raises(EvalspecError, match="cells"):
        read("# Means\n2000 9.5\n" + SPACED, header=False)


def test_flags_are_read_through_their_option(read, contents):
    text = "unit,geo\\TIME\t2020 \t2021 \nK,AA\t9 \t10 \nK,BB\t1.5 e\t20 bp\nK,CC\t: c\t30 \n"
    table = read(text, flags=("b", "c", "e", "p"), missing=":", mentioned=["2021"])

    assert (contents(table)["2020"], contents(table)["2021"]) == ([9, 1.5, None], [10, 20, 30])
    assert codes(table, "2021") == ["flags"]


def test_many_flagged_figures_do_not_become_levels(read):
    with pytest.raises(EvalspecError, match=r'flags = \["b", "e", "p"\]'):
        read("x\n1\n2\n3 p\n4 e\n5 b\n").column("x")


@pytest.mark.parametrize(
    ("other", "last", "kind", "code"),
    [
        ("4.5", "2", "text", "choices"),
        ("4", "1,2,4", "text", "choices"),
        ("4", "2", "number", "decimal-comma"),
        ("4.5", "7,05", "number", "decimal-comma"),
    ],
)
def test_ticked_boxes_are_never_silently_a_decimal(read, other, last, kind, code):
    table = read(f'score,picks\n{other},1\n{other},"1,3"\n{other},"{last}"\n')

    assert (table.column("picks").kind, codes(table, "picks")) == (kind, [code])


def test_two_digit_years_are_not_in_the_future_unless_asked(read, contents):
    year = datetime.date.today().year
    text = f"born\n13/01/{year % 100:02}\n13/01/{(year + 1) % 100:02}\n"

    assert contents(read(text))["born"] == [f"{year}-01-13", f"{year - 99}-01-13"]
    assert contents(read(text, last_year=year + 9.0))["born"][1] == f"{year + 1}-01-13"


def test_the_note_on_two_digit_years_says_how_to_keep_them(read, contents):
    text = "born\n13/01/95\n13/01/20\n"
    (note,) = read(text).notes("born")

    assert "add `with last_year = 2020`" in note.message
    assert contents(read(text, last_year=2020.0)) == contents(read(text))


@pytest.mark.parametrize("sep", ",\t; ")
@pytest.mark.parametrize(
    ("cell", "meant"),
    [
        (r'"say \"hi\", then go"', 'say "hi", then go'),
        (r'"5\""', '5"'),
        ('"a \\"b\nc\\" d"', 'a "b\nc" d'),
        (r'"C:\data\"', "C:\\data\\"),
        (r'"{""k"":""\""v\""""}"', r'{"k":"\"v\""}'),
    ],
)
def test_a_backslash_escapes_a_quote_only_where_it_must(read, contents, sep, cell, meant):
    table = read(f'"a"{sep}"b"\n{cell}{sep}1\n"x"{sep}2\n')

    assert contents(table) == {"a": [meant, "x"], "b": [1, 2]}


def test_levels_sort_as_r_sorts_them_with_icu():
    # `sort` in R 4.2 after `icuSetCollate(locale = "en_US")`.
    levels = "_|-|,|(|<|<50|>|≤|$|€|10|50+|9|a b|ab|Ab|æ|af|échec|ecz|ol|øl|pa|ß|st|succès"

    assert sorted(set(levels.split("|")), key=level_order) == levels.split("|")


def test_a_stray_byte_does_not_refuse_the_file(read, contents):
    table = read(b"name,y\nplain,10\nit\x90s,20\n")

    assert contents(table)["y"] == [10, 20]
    assert (codes(table, "y"), codes(table, "name")) == ([], ["encoding"])


@pytest.mark.parametrize(
    ("options", "idle"),
    [
        ({"missing": (-999.0, "n.a.", "NA")}, None),
        ({"missing": (-99.0, -999.0)}, "`-99`"),
        ({"missing": "refusd"}, "`refusd`"),
        ({"flags": "p"}, "`p`"),
        ({"totals": "drop"}, "no row of totals"),
        ({"decimal": "."}, None),
        ({"dates": "dmy"}, "`dates` finds no date"),
        ({"last_year": 2060.0}, "`last_year` finds no year"),
    ],
)
def test_an_option_that_matches_nothing_says_so(read, options, idle):
    notes = read("x,y,z\n1,2,u\n3,-999.00,n.a.\n", **options).notes("x")

    assert [idle in note.message for note in notes] == ([True] if idle else [])


def test_options_for_cells_are_idle_only_where_no_column_needs_them(read):
    assert not read("x,y\n1,03/04/20\n", dates="dmy", last_year=2060.0).notes("x")
    assert not read("x,y\n1,03APR20\n", last_year=2060.0).notes("x")
    assert codes(read("x\n1\n", decimal=",", sep=";"), "x") == ["option-unused"] * 2


def test_rows_keep_their_lines_below_a_line_break_in_a_long_file(read, monkeypatch):
    monkeypatch.delattr("evalspec.tables.delimited.gather")  # The slow way must not be needed.
    table = read('a,b\n1,"x\r\ny\rz"\n' + "2,w\n" * 20_000)

    assert table.locate(20_000) == "row 20001 (line 20004 of t.csv)"


def test_a_table_gives_its_columns_as_they_were_written(read):
    columns = read("a,b,b\n007,1,x\n1.50,oops,\n").as_read()

    assert columns.column_names == ["a", "b", "b"]
    assert [each.to_pylist() for each in columns] == [["007", "1.50"], ["1", "oops"], ["x", ""]]
