"""A hint's options can be pasted into `data`, and then the refusal is gone."""

import csv
import io
import os
import re

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from evalspec.errors import EvalspecError, SourceText
from evalspec.session import Session
from evalspec.syntax import parse

FAULTS = [
    *["20 p", "7*", ": c", ".", "n.d.", "<0.5", "inf", "-Inf", "#REF!", "n/a", "1,234", "1.234"],
    *['5" pipe', "it's", "both \" and '", "two\nlines", "a long answer " * 5, "é€", "03/04/2020"],
]
COLUMNS = [
    [str(n) for n in range(10, 40)],
    [f"{n % 9 + 1}/{n % 7 + 1}/2020" for n in range(30)],
    [f"{n} e" for n in range(30)],
]
# A way out is the last span of code before these words; those in front only quote cells.
WAY_OUT = re.compile(r"add `with (.*?)` to `data`|set `(.*?)` in the `with` of `data`")


@st.composite
def files(draw):
    name = draw(st.sampled_from(["y", 'size "net"', "it's y"]))
    cells = list(draw(st.sampled_from(COLUMNS)))
    for fault in draw(st.lists(st.sampled_from(FAULTS), max_size=4)):
        cells[draw(st.integers(0, 29))] = fault
    rows = [[f"r{at}", cell] for at, cell in enumerate(cells)]
    top = draw(st.sampled_from([[], [], [["Place", "Homes with no car"]]]))
    end = draw(st.sampled_from([[], [], [["Total", "735"]], [["Source: a survey"]]]))
    text = io.StringIO()
    csv.writer(text, delimiter=draw(st.sampled_from(",;"))).writerows(
        [["g", name], *top, *rows, *end]
    )
    return name, text.getvalue().encode(draw(st.sampled_from(["utf-8"] * 4 + ["utf-16-le"])))


def refusal(folder, name, options):
    clause = f" with {', '.join(options.values())}" if options else ""
    spec = parse(SourceText(f'data "t.csv"{clause}\nbootstrap count(`{name}`)'))
    try:
        with Session(folder=folder) as session:
            session.check(spec)
    except EvalspecError as error:
        return error
    return None


@settings(
    max_examples=int(os.environ.get("EVALSPEC_EXAMPLES", "100")),
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(files(), st.data())
def test_a_pasted_hint_ends_its_refusal(tmp_path, file, data):
    name, raw = file
    (tmp_path / "t.csv").write_bytes(raw)
    options, seen = {}, set()
    while error := refusal(tmp_path, name, options):
        assert "t.csv" in error.message, "the options themselves were refused"
        assert error.message not in seen
        seen.add(error.message)
        ways = WAY_OUT.findall(str(error).rpartition("hint: ")[2])
        if not ways:
            break
        assert not error.hint.startswith(("add `with missing", "set `missing", "if it means"))
        new_clause, in_clause = data.draw(st.sampled_from(ways))
        assert bool(in_clause) == bool(options)
        for setting in re.split(r"(?<=\]), (?=\w+ = )", new_clause or in_clause):
            options[setting.partition(" ")[0]] = setting
