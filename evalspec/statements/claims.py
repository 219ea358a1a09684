"""The values of a result that `expect` and a page's sentences can name."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from evalspec.column import Column
from evalspec.errors import EvalspecError, listed, suggest
from evalspec.expressions.functions import FUNCTIONS
from evalspec.plan.names.binder import Binder
from evalspec.plan.names.datasets import Dataset, View
from evalspec.results.findings import Expectation
from evalspec.statements.kind import PlannedStep
from evalspec.statements.table import STATEMENTS
from evalspec.statements.values import Scalar, bare_name, without_spaces
from evalspec.syntax import nodes
from evalspec.syntax.arguments import as_call, constant, match_arguments
from evalspec.syntax.nodes import Node
from evalspec.syntax.writing import written

_OF_ANY_RESULT = ("rows", "rows_used")
_NO_TABLE = Dataset("a claim", None, np.arange(1))


def check_names(node: Node, step: PlannedStep[Any, Any] | None) -> None:
    """Refuses what no result of the step's kind has, before anything is computed."""
    if step is None:
        raise _no_result(node)
    word, known = step.kind.word, (*_OF_ANY_RESULT, *step.kind.value_names)
    name = node.name if isinstance(node, nodes.Call) else node
    if not isinstance(name, nodes.Name) or (node is not name and name.text in FUNCTIONS):
        for part in node.parts:
            check_names(part, step)
    elif name.text not in known:
        hint = suggest(name.text, known, "it has")
        if re.search(r"best\b[^=]*[=!]=\s*\Z", name.span.source.text[: name.span.start][-80:]):
            hint = f"a label goes in quotes: `{written(nodes.Text(written(node), span=node.span))}`"
        raise EvalspecError(f"the result of `{word}` has no value `{name.text}`", name.span, hint)


def _no_result(node: Node) -> EvalspecError:
    analyses = listed([f"`{word}`" for word in STATEMENTS], last="or")
    return EvalspecError("there is no result above this", node.span, f"put it after a {analyses}")


def judge(statement: nodes.Expect, step: PlannedStep[Any, Any] | None) -> Expectation:
    claim = statement.parts[0]
    reader = _Reader(claim, step)
    column = reader.evaluate()
    if column is not None and column.kind != "boolean":
        hint = f"compare it with something, as in `{written(claim)} < 1`"
        raise EvalspecError("`expect` needs a claim that is true or false", claim.span, hint)
    readings = [f"`{name}` {_is(value)}" for name, value in reader.values_read.items()]
    holds = column is not None and bool(column.values[0] == 1)
    return Expectation(
        written(claim), holds, f"{listed(readings)}." if readings else "", statement.span
    )


def spell(node: Node, step: PlannedStep[Any, Any] | None) -> str:
    """The value as it is to stand in a sentence."""
    check_names(node, step)
    column = _Reader(node, step).evaluate()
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


def _is(value: Scalar) -> str:
    if value is None:
        return "has no value"
    if isinstance(value, bool):
        return f"is {str(value).lower()}"
    return f"is `{value}`" if isinstance(value, str) else f"is {_rounded(value, 6)}"


class _NoValueError(Exception):
    """A claim about a value that could not be computed is false."""


class _Reader:
    """Puts a result's values in place of their names, which leaves plain arithmetic."""

    def __init__(self, expression: Node, step: PlannedStep[Any, Any] | None) -> None:
        if step is None or step.result is None:
            raise _no_result(expression)
        self._expression, self._step = expression, step
        self.values_read: dict[str, Scalar] = {}

    def evaluate(self) -> Column | None:
        try:
            return self._column(self._filled(self._expression))
        except _NoValueError:
            return None

    def _column(self, node: Node) -> Column:
        return View(_NO_TABLE).value(Binder(_NO_TABLE, {}).bind(node))

    def _filled(self, node: Node) -> Node:
        if isinstance(node, nodes.Chain) and node.operators == ("~=",):
            return self._nearly(node)
        if isinstance(node, nodes.Chain):
            self._check_labels(node)
        if isinstance(node, nodes.Text):
            labels, wanted = (
                self._step.kind.labels_of(self._step.result),
                without_spaces(node.value),
            )
            same = (label for label in labels if without_spaces(label) == wanted)
            return replace(node, value=next(same, node.value))
        if isinstance(node, nodes.Name) or (
            isinstance(node, nodes.Call) and node.name.text not in FUNCTIONS
        ):
            value = self._value(as_call(node, "value"))
            self.values_read[written(node)] = value
            if value is None:
                raise _NoValueError
            if isinstance(value, bool):
                return nodes.Boolean(value, span=node.span)
            kind = nodes.Text if isinstance(value, str) else nodes.Number
            return kind(str(value), span=node.span)
        return replace(node, parts=tuple(map(self._filled, node.parts)))

    def _check_labels(self, chain: nodes.Chain) -> None:
        """A misspelled label is refused, or `best != "…"` would hold for ever."""
        heads = (part.name if isinstance(part, nodes.Call) else part for part in chain.parts)
        if not any(isinstance(each, nodes.Name) and each.text == "best" for each in heads):
            return
        labels = self._step.kind.labels_of(self._step.result)
        known = set(map(without_spaces, labels))
        for part in chain.parts:
            for text in part.parts if isinstance(part, nodes.ListOf) else (part,):
                if isinstance(text, nodes.Text) and without_spaces(text.value) not in known:
                    hint = suggest(text.value, labels, "there are")
                    raise EvalspecError(f"no candidate is labelled `{text.value}`", text.span, hint)

    def _value(self, call: nodes.Call) -> Scalar:
        step = self._step
        if call.name.text in _OF_ANY_RESULT:
            return getattr(step.result, bare_name(call))
        return step.kind.value_of(call, step.plan, step.result)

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
