"""The values of a result that `expect` and a page's sentences can name."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from evalspec.column import Column
from evalspec.errors import EvalspecError, listed, suggest
from evalspec.expressions.functions import FUNCTIONS
from evalspec.plan.criteria.table import CRITERIA
from evalspec.plan.names.binder import Binder
from evalspec.plan.names.datasets import Dataset, View
from evalspec.results.findings import AnyResult, Expectation
from evalspec.statements.compare.result import CompareResult
from evalspec.statements.fit.result import FitResult
from evalspec.syntax import nodes
from evalspec.syntax.arguments import as_call, constant, match_arguments
from evalspec.syntax.nodes import Node
from evalspec.syntax.writing import written
from evalspec.tables import loose

Value: TypeAlias = float | str | bool | None
Terms: TypeAlias = Callable[[], list[str]]  # The labels of those in the statement's formulas.

_OF_ANY = ("rows", "rows_used", "selected")
_OF_ESTIMATES = ("estimate", "se", "lower", "upper")
_OF_FITS = ("aic", "bic", "r2", "adj_r2", "sigma", "deviance", "log_likelihood", "theta", "penalty")
NAMES = {
    "compare": (*_OF_ANY, "best", "parameters", "error_rate", "leaked", *CRITERIA),
    "fit": (*_OF_ANY, *_OF_ESTIMATES, "p", "parameters", *_OF_FITS),
    "bootstrap": (*_OF_ANY, *_OF_ESTIMATES, "bias", "reps", "unique_share"),
}
_NO_TABLE = Dataset("a claim", None, np.arange(1))


def check_names(node: Node, kind: str | None) -> None:
    """Refuses what no result of this kind has, before anything is computed."""
    if kind is None:
        hint = "put it after a `fit`, `compare` or `bootstrap`"
        raise EvalspecError("there is no result above this", node.span, hint)
    name = node.name if isinstance(node, nodes.Call) else node
    if not isinstance(name, nodes.Name) or (node is not name and name.text in FUNCTIONS):
        for part in node.parts:
            check_names(part, kind)
    elif name.text not in NAMES[kind]:
        hint = suggest(name.text, NAMES[kind], "it has")
        if re.search(r"best\b[^=]*[=!]=\s*\Z", name.span.source.text[: name.span.start][-80:]):
            hint = f"a label goes in quotes: `{written(nodes.Text(written(node), span=node.span))}`"
        raise EvalspecError(f"the result of `{kind}` has no value `{name.text}`", name.span, hint)


def judge(statement: nodes.Expect, result: AnyResult | None, terms: Terms) -> Expectation:
    assert result is not None
    claim, reader = statement.parts[0], _Reader(result, terms)
    column = reader.evaluate(claim)
    if column is not None and column.kind != "boolean":
        hint = f"compare it with something, as in `{written(claim)} < 1`"
        raise EvalspecError("`expect` needs a claim that is true or false", claim.span, hint)
    found = [f"`{name}` {_is(value)}" for name, value in reader.found.items()]
    holds = column is not None and bool(column.values[0] == 1)
    return Expectation(written(claim), holds, f"{listed(found)}." if found else "", statement.span)


def spell(node: Node, result: AnyResult | None, terms: Terms) -> str:
    check_names(node, result.kind if result else None)
    assert result is not None
    column = _Reader(result, terms).evaluate(node)
    if column is None or not np.isfinite(value := column.values[0]):
        raise EvalspecError(f"`{written(node)}` has no value", node.span, "see the result's notes")
    if column.kind != "number":
        return column.spell(value)
    if isinstance(node, nodes.Call) and node.name.text == "round" and len(node.parts) == 2:
        digits = constant(match_arguments(node, ["x", "digits"])["digits"])
        return f"{value + 0.0:.{min(15, max(0, int(digits or 0)))}f}"
    return _rounded(value, 4)


def _rounded(value: float, digits: int) -> str:
    """Rounded, so that a page reads the same on any machine."""
    return f"{value:.0f}" if 10 ** (digits - 1) <= abs(value) < 1e9 else f"{value + 0.0:.{digits}g}"


def _is(value: Value) -> str:
    if value is None:
        return "has no value"
    if isinstance(value, bool):
        return f"is {str(value).lower()}"
    return f"is `{value}`" if isinstance(value, str) else f"is {_rounded(value, 6)}"


class _NoValueError(Exception):
    """A claim about a value that could not be computed is false."""


class _Reader:
    """Puts a result's values in place of their names, which leaves plain arithmetic."""

    def __init__(self, result: AnyResult, terms: Terms) -> None:
        self._result, self._terms = result, terms
        self.found: dict[str, Value] = {}

    def evaluate(self, node: Node) -> Column | None:
        try:
            return self._column(self._filled(node))
        except _NoValueError:
            return None

    def _column(self, node: Node) -> Column:
        return View(_NO_TABLE).value(Binder(_NO_TABLE, {}).bind(node))

    def _filled(self, node: Node) -> Node:
        if isinstance(node, nodes.Chain) and node.operators == ("~=",):
            return self._nearly(node)
        if isinstance(node, nodes.Text) and isinstance(self._result, CompareResult):
            same = (
                c.label for c in self._result.candidates if _tight(c.label) == _tight(node.value)
            )
            return replace(node, value=next(same, node.value))
        if isinstance(node, nodes.Name) or (
            isinstance(node, nodes.Call) and node.name.text not in FUNCTIONS
        ):
            value = _value(as_call(node, "value"), self._result, self._terms)
            self.found[written(node)] = value
            if value is None:
                raise _NoValueError
            if isinstance(value, bool):
                return nodes.Boolean(value, span=node.span)
            kind = nodes.Text if isinstance(value, str) else nodes.Number
            return kind(str(value), span=node.span)
        return replace(node, parts=tuple(map(self._filled, node.parts)))

    def _nearly(self, chain: nodes.Chain) -> Node:
        """Equal to within half a unit of the last digit written."""
        left, right = chain.parts if constant(chain.parts[0]) is None else chain.parts[::-1]
        digits = right.parts[0] if isinstance(right, nodes.Unary) else right
        target = constant(right)
        if not isinstance(digits, nodes.Number) or target is None:
            raise EvalspecError("`~=` needs a written number", right.span, "write `aic ~= 425.74`")
        mantissa, _, exponent = digits.text.lower().partition("e")
        unit = float(f"1e{exponent or 0}") * 0.1 ** len(mantissa.partition(".")[2])
        column = self._column(self._filled(left))
        if column.kind != "number":
            raise EvalspecError(
                f"`{written(left)}` is not a number", left.span, "compare it with `==`"
            )
        is_near = abs(float(column.values[0]) - target) <= unit * 0.5 * (1 + 1e-9)
        return nodes.Boolean(bool(is_near), span=chain.span)


def _tight(label: str) -> str:
    return "".join(label.split())


def _value(call: nodes.Call, result: AnyResult, terms: Terms) -> Value:
    name = call.name.text
    if name == "selected":
        return _selected(call, result, terms())
    if isinstance(result, CompareResult) and name not in _OF_ANY:
        return _of_comparison(call, result)
    if name in (*_OF_ESTIMATES, "p", "bias") and not isinstance(result, CompareResult):
        rows = result.coefficients if isinstance(result, FitResult) else result.estimates
        return getattr(_pick(call, call.parts, rows, lambda each: each.name, "estimate"), name)
    if call.parts:
        raise EvalspecError(f"`{name}` takes no argument", call.span, f"write `{name}` alone")
    if isinstance(result, FitResult) and name in _OF_FITS:
        return result.statistics.get(name)
    return getattr(result, name)


def _selected(call: nodes.Call, result: AnyResult, terms: list[str]) -> Value:
    selected = result.winner.selected if isinstance(result, CompareResult) else result.selected
    if len(call.parts) != 1:
        raise EvalspecError("`selected` needs one term", call.span, 'write `selected("x1")`')
    if selected is None:
        hint = "it needs a procedure, such as `forward(…)` or `lasso(…)`"
        raise EvalspecError("this model selects no terms", call.span, hint)
    # A misspelled term is refused, or `not selected("…")` would hold for ever.
    return (
        _pick(call, call.parts, list(dict.fromkeys([*selected, *terms])), str, "term") in selected
    )


def _of_comparison(call: nodes.Call, result: CompareResult) -> Value:
    """Text names a candidate; any other argument narrows down the criterion."""
    name = call.name.text
    labels = [part for part in call.parts if isinstance(part, nodes.Text)]
    others = tuple(part for part in call.parts if not isinstance(part, nodes.Text))
    if name == "best":
        criterion = match_arguments(call, optional=["criterion"]).get("criterion")
        best = result.measures[_measure(criterion, result) if criterion else result.deciding].best
        return None if best is None else result.candidates[best].label
    candidate = result.winner
    if labels:
        candidate = _pick(call, labels, result.candidates, lambda each: each.label, "candidate")
    if name == "parameters":
        return candidate.parameters
    if name in CRITERIA:
        return candidate.scores[_measure(replace(call, parts=others), result)].value
    score = candidate.scores[_measure(others[0], result) if others else result.deciding]
    return getattr(score, name)


def _measure(node: Node, result: CompareResult) -> int:
    """The first measure that has all that `node` says of it: `cv`, `cv(5)`, `cv(metric = mae)`."""
    call, text = as_call(node, "criterion"), _tight(_text(node))
    wanted = {written(part) for part in call.parts}
    for index, measure in enumerate(result.measures):
        own = {*measure.criterion.partition("(")[2][:-1].split(", "), f"metric = {measure.metric}"}
        if (measure.name == call.name.text and wanted <= own) or text == _tight(measure.label):
            return index
    labels = listed([f"`{measure.label}`" for measure in result.measures])
    message = f"the comparison above has no criterion `{_text(node).removesuffix('()')}`"
    raise EvalspecError(message, node.span, f"it has {labels}")


def _pick(
    call: nodes.Call,
    given: Sequence[Node],
    rows: Sequence[Any],
    name: Callable[[Any], str],
    what: str,
) -> Any:
    names = [name(row) for row in rows]
    if len(given) != 1:
        if len(rows) == 1 and not given:
            return rows[0]
        hint = f'name one, as in `{call.name.text}("{names[-1]}")`' if names else "add a term"
        raise EvalspecError(f"the result has {len(rows):,} {what}s", call.span, hint)
    wanted = _text(given[0])
    for fold in (str, _tight, loose):
        if len(same := [row for row in rows if fold(name(row)) == fold(wanted)]) == 1:
            return same[0]
    raise EvalspecError(
        f"no {what} named `{wanted}`", given[0].span, suggest(wanted, names, "there are")
    )


def _text(node: Node) -> str:
    return node.value if isinstance(node, nodes.Text) else written(node)
