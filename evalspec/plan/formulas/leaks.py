"""Refuses a predictor that is made from the response of its own row.

A lag is the past, a summary is learned from training rows, and a `let` that adds draws of its own
is a simulation, so none of those counts.
"""

from collections.abc import Collection, Iterable, Sequence

from evalspec.design.terms import Factor
from evalspec.errors import EvalspecError, Span
from evalspec.expressions import tree
from evalspec.expressions.tree import Expr
from evalspec.results.common import Note


def check_leaks(response: Factor, predictors: Iterable[Factor], span: Span) -> list[Note]:
    """Gives a note where only the author can know which column was made from which."""
    value, own_draws = response.value, _draws(response.value)
    written, behind = _columns(value), _made_from(value)
    notes = []
    for predictor in predictors:
        held = _same_row(predictor.value, own_draws)
        if value.key in held or (written and held >= written.keys()):
            raise _leak(predictor, response, span)
        for column in (each for each in behind if each.key in held):
            # `let y = f(x)` may be a curve to approximate, but only by functions of x alone.
            if not (_is_function_of(predictor.value, column) and _is_function_of(value, column)):
                raise _leak(predictor, response, span)
            if isinstance(column, tree.Source):
                message = (
                    f"`{response.label}` is computed from `{column.name}` alone, so a model that "
                    "uses that column only recovers the computation."
                )
                notes.append(Note("response-from-predictor", message))
    return notes


def check_counts(
    response: Factor, counts: Sequence[Expr], predictors: Iterable[Factor], span: Span
) -> None:
    """Of successes and failures, only their sum may be a predictor."""
    totals = {tree.Operation(("+",), parts=tuple(counts[::way])).key for way in (1, -1)}
    for predictor in predictors:
        held = _same_row(predictor.value, _draws(response.value), totals)
        if any(each.key in held for each in counts if each.by_row):
            raise _leak(predictor, response, span)


def _leak(predictor: Factor, response: Factor, span: Span) -> EvalspecError:
    message = f"`{predictor.label}` is made from the response `{response.label}` of the same row"
    hint = "a model cannot be given what it predicts: leave it out, or take its past with `lag(…)`"
    return EvalspecError(message, span, hint)


def _is_apart(expr: Expr) -> bool:
    return isinstance(expr, tree.Lag | tree.Summary | tree.Draw)


def _same_row(expr: Expr, own_draws: set[str], harmless: Collection[str] = ()) -> set[str]:
    """The keys of all that goes into a row's value from that row."""

    def is_opaque(each: Expr) -> bool:
        is_simulated = tree.is_let(each) and each.draws and not _draws(each) <= own_draws
        return _is_apart(each) or is_simulated or each.key in harmless

    return {each.key for each in tree.nodes_in([expr], is_opaque)}


def _draws(expr: Expr) -> set[str]:
    found = tree.nodes_in([expr], stop_at=lambda each: not each.draws)
    return {each.key for each in found if isinstance(each, tree.Draw)}


def _columns(expr: Expr) -> dict[str, Expr]:
    """The columns and draws of the same row that it names itself."""
    found = tree.nodes_in([expr], lambda each: _is_apart(each) or tree.is_let(each))
    return {e.key: e for e in found if isinstance(e, tree.Source | tree.Defined | tree.Draw)}


def _made_from(response: Expr) -> list[Expr]:
    """The columns of which `let`s have made the response, so long as each needed just one."""
    chain, columns = [], list(_columns(response).values())
    while len(columns) == 1 and tree.is_let(columns[0]):
        columns = list(_columns(columns[0].parts[0]).values())
        chain += columns if len(columns) == 1 else []
    return [each for each in chain if not isinstance(each, tree.Draw)]


def _is_function_of(expr: Expr, column: Expr) -> bool:
    found = tree.nodes_in([expr], stop_at=lambda each: each.key == column.key)
    others = (each for each in found if each.key != column.key)
    return not any(isinstance(each, tree.Source | tree.Draw | tree.Lag) for each in others)
