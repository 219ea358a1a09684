import pytest

from evalspec.errors import EvalspecError
from evalspec.tables import ReadOptions, match_name, read_options


@pytest.mark.parametrize(
    ("written", "names", "expected"),
    [
        ("city_mpg", ("make", "city-mpg"), "city-mpg"),
        ("city_mpg", ("City MPG",), "City MPG"),
        ("city_mpg", ("cityMpg", "city_mpg"), "city_mpg"),
        ("price", ("Price ($)",), "Price ($)"),
        ("größe", ("GRÖSSE",), "GRÖSSE"),
        ("цена_руб", ("Цена, руб.",), "Цена, руб."),
        ("価格_円", ("価格（円）",), "価格（円）"),
        ("cafe\u0301", ("café", "CAFÉ"), "café"),
        ("कल", ("काल", "किला"), None),
        ("ano", ("año",), None),
        ("%", ("#",), None),
        ("x", ("X", "X"), "X"),
        ("x", ["y"], None),
    ],
)
def test_a_name_matches_exactly_or_else_loosely(written, names, expected):
    assert match_name(written, names) == expected


def test_two_loose_matches_are_an_error():
    with pytest.raises(EvalspecError, match="matches the columns `City MPG` and `city-mpg`"):
        match_name("city_mpg", ("City MPG", "city-mpg"))


def test_options_are_read_as_a_spec_gives_them():
    options = read_options({"sheet": 2.0, "sep": "tab", "missing": ("-", -999.0)})

    assert {options} == {ReadOptions(sheet=2, sep="\t", missing=("-", "-999"))}


@pytest.mark.parametrize(
    "given",
    [
        {"sheet": 0.0},
        {"sheet": 1.5},
        {"sheet": True},
        {"sep": ";;"},
        {"sep": '"'},
        {"decimal": ";"},
        {"encoding": "klingon"},
        {"encoding": "zlib"},
        {"missing": True},
        {"dates": "dym"},
        {"footer": float("inf")},
    ],
)
def test_a_bad_value_is_refused_with_what_the_option_takes(given):
    with pytest.raises(EvalspecError, match=f"`{next(iter(given))}` cannot be"):
        read_options(given)


def test_a_misspelled_option_gets_the_nearest():
    with pytest.raises(EvalspecError, match="did you mean `decimal`"):
        read_options({"decimals": ","})
