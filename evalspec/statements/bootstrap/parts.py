"""The report of a `bootstrap`: its heading and its paragraph of methods."""

from collections.abc import Iterator

from evalspec.errors import counted
from evalspec.presentation.numbers import level
from evalspec.presentation.parts import Parts
from evalspec.presentation.prose import from_backticks, name, names
from evalspec.presentation.wording import rows_used, structure
from evalspec.statements.bootstrap import blocks
from evalspec.statements.bootstrap.result import BootstrapResult


def parts_of(result: BootstrapResult) -> Parts:
    result = blocks.without_rounding_error(result)
    subject = names([each.name for each in result.estimates], most=2)
    if result.columns and len(result.estimates) == 1:
        subject += f" from {names(result.columns, most=3)}"
    if result.outcome:
        subject = f"a model of {name(result.outcome.response)}"
    return Parts(
        heading=f"Bootstrap of {subject}",
        verdict=blocks.verdict(result),
        tables=blocks.tables(result),
        figures=blocks.figures(result),
        methods=_methods(result),
    )


def _methods(result: BootstrapResult) -> Iterator[str]:
    subject = names([each.name for each in result.estimates], most=5)
    if result.columns:
        subject += f" from {names(result.columns)}"
    if result.formula:
        model = f" ({from_backticks(result.outcome.description)})" if result.outcome else ""
        subject = f"the model {name(result.formula)}{model}"
    yield (
        f"We bootstrapped {subject} on {rows_used(result)}, with "
        f"{counted(result.reps, 'replicate')}, {from_backticks(result.scheme_description)}."
    )
    yield from structure(result)
    if any(each.interval for each in result.estimates):
        yield (
            "Standard errors are the standard deviations of the replicates, and the "
            f"{level(result.level)} intervals are {blocks.interval_words(result)}."
        )
    if any(each.is_share for each in result.estimates):
        yield "The selection of terms was repeated in every resample."
    if any(each.failed for each in result.estimates):
        yield "Replicates that gave no value were left out."
    yield f"The random seed was {result.seed}."
