"""Phrases that several kinds of result share."""

from collections.abc import Iterator, Sequence

from evalspec.errors import counted, listed
from evalspec.presentation.blocks import Sentence
from evalspec.presentation.prose import name, names
from evalspec.results.common import Outcome, Result


def event(outcome: Outcome) -> Iterator[Sentence]:
    """Which of two classes is modelled, where that does not go without saying."""
    if len(outcome.classes) == 2 and outcome.classes not in (("false", "true"), ("0", "1")):
        other, modelled = map(name, outcome.classes)
        text = f"The event is {modelled}, as against {other}, in {name(outcome.response)}."
        yield Sentence("event", text)


def kept_terms(selected: Sequence[str]) -> str:
    return f"{counted(len(selected), 'term')}: {names(selected)}" if selected else "no term"


def how_many(count: int) -> str:
    return f"{count:,}" if count else "none"


def rows_used(result: Result) -> str:
    """`201 of the 205 rows of autos`."""
    part = f"{result.rows_used:,} of " if result.rows_used != result.rows else ""
    if result.frequency:
        return f"{part}the {counted(result.rows, 'row')} that {name(result.table_name)} stands for"
    if result.table_name == f"rows({result.rows})":
        return part + counted(result.rows, "simulated row")
    return f"{part}the {counted(result.rows, 'row')} of {name(result.table_name)}"


def structure(result: Result) -> Iterator[str]:
    """The declared columns, for a paragraph of methods."""
    declared = {
        "grouped by": result.group,
        "ordered by": result.time,
        "weighted by": result.weights,
        "counted by": result.frequency,
    }
    if parts := [f"{verb} {name(column)}" for verb, column in declared.items() if column]:
        yield f"Rows were {listed(parts)}."


def shown(count: int, total: int, noun: str, which: str) -> str:
    """What a table that was cut short must admit."""
    return f"Of {total:,} {noun}, these are the {count} {which}; the JSON report has them all."
