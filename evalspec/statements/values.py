"""What statements share in finding the value that a claim names."""

from collections.abc import Callable, Sequence
from typing import TypeAlias, TypeVar

from evalspec.errors import EvalspecError, suggest
from evalspec.plan.candidates import Entry
from evalspec.presentation.estimates import Uncertain
from evalspec.syntax import nodes
from evalspec.syntax.nodes import Node
from evalspec.syntax.writing import written
from evalspec.tables import loose

Scalar: TypeAlias = float | str | bool | None  # None for what could not be computed.
Named = TypeVar("Named")

OF_ESTIMATES = ("estimate", "se", "lower", "upper")


def bare_name(call: nodes.Call) -> str:
    """The name of a value that takes no argument."""
    name = call.name.text
    if call.parts:
        raise EvalspecError(f"`{name}` takes no argument", call.span, f"write `{name}` alone")
    return name


def of_estimate(call: nodes.Call, estimates: Sequence[Uncertain]) -> Scalar:
    """One figure of one estimate, as in `se("x")`."""
    estimate = pick(call, call.parts, estimates, lambda each: each.name, "estimate")
    return getattr(estimate, call.name.text)


def is_selected(call: nodes.Call, selected: Sequence[str] | None, entries: Sequence[Entry]) -> bool:
    """The value of `selected("x")`, whose term must be in the formula of one of `entries`."""
    if len(call.parts) != 1:
        raise EvalspecError("`selected` needs one term", call.span, 'write `selected("x1")`')
    if selected is None:
        hint = "it needs a procedure, such as `forward(…)` or `lasso(…)`"
        raise EvalspecError("this model selects no terms", call.span, hint)
    # A misspelled term is refused, or `not selected("…")` would hold for ever.
    offered = (term.label for entry in entries for term in entry.recipe.side.terms)
    terms = list(dict.fromkeys([*selected, *offered]))
    return pick(call, call.parts, terms, str, "term") in selected


def pick(
    call: nodes.Call,
    given: Sequence[Node],
    rows: Sequence[Named],
    name: Callable[[Named], str],
    what: str,
) -> Named:
    """The row that the one argument `given` names. The only row needs no naming."""
    names = [name(row) for row in rows]
    if len(given) != 1:
        if len(rows) == 1 and not given:
            return rows[0]
        hint = f'name one, as in `{call.name.text}("{names[-1]}")`' if names else "add a term"
        raise EvalspecError(f"the result has {len(rows):,} {what}s", call.span, hint)
    wanted = text_of(given[0])
    for fold in (str, without_spaces, loose):
        if len(same := [row for row in rows if fold(name(row)) == fold(wanted)]) == 1:
            return same[0]
    raise EvalspecError(
        f"no {what} named `{wanted}`", given[0].span, suggest(wanted, names, "there are")
    )


def text_of(node: Node) -> str:
    return node.value if isinstance(node, nodes.Text) else written(node)


def without_spaces(label: str) -> str:
    return "".join(label.split())
