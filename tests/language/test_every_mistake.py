"""One run finds each independent mistake, and blames nothing that only follows from one."""

import pickle

import pytest
from running import random_table, refusal

TABLE = random_table("yxz").assign(arm=["a", "b"] * 15)
# Each line with a mistake ends in `#!`.
SPEC = """\
title "Sixteen mistakes #!
library(MASS) #!
note "Text over
two lines; fit (this"
let a = log(x #!
let b = a + 1
let c = sqrt(q) #!
let d = x * 2
statistic gap(u, v) = mean(u) - maen(v) #!
fit y ~ b + z
expect r2 > 0.5
fit y ~ x + zz #!
expect nothing > 1
comapre y ~ {x, z} by aic #!
expect best == "x"
compare y ~ poly(x, 1..3) by aicx #!
compare y ~ x + #!
compare y ~ {x, d}
  by cv(5), aic
expect cvv < 3 #!
section Results #!
fit y ~ x
  wiht group = arm #!
fit y ~ x as binomal #!
bootstrap gap(x, z)
bootstrap mean from x with reps = -1 #!
fit y ~ x by aic #!
m <- lm(y ~ x) #!
fit y ~ d
"""


def lines(spec, data=TABLE):
    error = refusal(spec, data)
    return [each.span.line for each in (error, *error.others)]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_one_run_finds_sixteen_mistakes_and_nothing_else(newline):
    marked = [at for at, line in enumerate(SPEC.split("\n"), start=1) if line.endswith("#!")]
    assert len(marked) == 16
    assert lines(SPEC.replace(" #!", "").replace("\n", newline)) == marked


def test_the_error_is_the_first_mistake_and_prints_them_all():
    error = pickle.loads(pickle.dumps(refusal("fit y ~ q; fit y ~ (x; fit y ~ r", TABLE)))
    assert "`q`" in error.message
    assert [each.span.text for each in error.others] == ["(", "r"]
    assert "`r`" in str(error)
    assert str(error).endswith("3 mistakes")


@pytest.mark.parametrize(
    ("spec", "column"),
    [
        ("fit y ~ poly(x, 2\n\nfit y ~ z", 13),
        ("compare y ~ {x, log(z) by aic", 13),
        ("compare y ~ poly(x, [1, 2) by aic", 21),
        ("fit y ~ log(x +\n  z  # (a comment)\n  where z > 0", 12),
    ],
)
def test_an_unclosed_bracket_points_at_where_it_opened(spec, column):
    error = refusal(spec, TABLE)
    assert (error.span.line, error.span.column, error.others) == (1, column, [])
    assert "never closed" in error.message


@pytest.mark.parametrize(
    "first", ['data "absent.csv"', "data absent.csv", 'd <- read.csv("a")', 'dta "a.csv"']
)
def test_a_lost_table_silences_its_statements_until_the_next_table(first):
    spec = f"{first}\nlet v = w\nfit v ~ u\nexpect aic > 0\ndata rows(9)\nfit p ~ 1"
    assert lines(spec, None) == [1, 6]


def test_a_missing_table_is_said_once():
    assert lines("fit y ~ x\nfit y ~ z", None) == [1]


def test_a_let_that_is_not_finite_is_the_only_one_blamed():
    assert lines("let v = 1 / (x - x)\nlet w = v\nfit y ~ poly(w, 0)\nfit y ~ q") == [1, 4]


def test_a_flood_of_mistakes_is_cut_short():
    assert len(lines("fit y ~ $\n" * 5000)) == 50


@pytest.mark.parametrize(
    "first", ["fit log(y) ~ x +", "fit y ~ x; predict x = [1, 2", "log(y) ~ x"]
)
def test_a_broken_analysis_hides_no_mistake_below_it(first):
    assert lines(f"{first}\nfit y ~ log(x) + q") == [1, 2]


def test_a_mistake_in_named_terms_is_said_once():
    assert lines("terms both = x + q\nfit y ~ both\nfit z ~ both") == [1]
