"""What `.` leaves out, and how a wide design is made known."""

import numpy as np
import pandas as pd
import pytest

import evalspec
from evalspec.errors import EvalspecError, SourceText
from evalspec.session import Session
from evalspec.syntax import parse

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame({"y": RANDOM.normal(size=200), "x": RANDOM.normal(size=200)})
DISTINCT = RANDOM.permutation(200) * 7 + 1000


@pytest.mark.parametrize(
    ("name", "values", "why"),
    [
        ("code", [f"c{row % 190}" for row in range(200)], "190 levels, like an identifier"),
        ("tags", [[row] for row in range(200)], "lists"),
        *((name, DISTINCT, "an identifier") for name in ("id", "PassengerId", "case_no", "SEQN")),
        *((name, DISTINCT, None) for name in ("paid", "income", "price_index", "no_of_visits")),
        ("studyid", DISTINCT, "an identifier"),
        ("site_id", DISTINCT % 5, None),
        ("region", [f"r{row % 40}" for row in range(200)], None),
    ],
)
def test_a_dot_leaves_out_what_only_names_the_rows(name, values, why):
    result = evalspec.run("fit y ~ .", FRAME.assign(**{name: values})).results[0]

    assert (list(result.table.index) == ["Intercept", "x"]) == bool(why)
    assert any(f"`{name}` ({why})" in note.message for note in result.notes) == bool(why)


def test_the_plan_and_a_refusal_name_the_widest_term():
    frame = FRAME.assign(a=[f"a{row}" for row in range(200)], b=[f"b{row}" for row in range(200)])
    with Session(frame) as session:
        lines = session.check(parse(SourceText("fit y ~ x + a")))

    assert "  a design of 201 columns; the widest term is `a`, with 199 columns" in lines
    with pytest.raises(EvalspecError, match="widest term is `a:b`, with 39,601 columns"):
        evalspec.run("fit y ~ x + a * b", frame)
