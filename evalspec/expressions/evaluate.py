"""Computes bound expressions."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import TypeAlias

import numpy as np

from evalspec.arrays import Floats
from evalspec.column import Column, Kind, level_order
from evalspec.expressions import tree
from evalspec.expressions.functions import FUNCTIONS, OPERATORS
from evalspec.expressions.summaries import MODE, SUMMARIES
from evalspec.expressions.tree import Expr
from evalspec.host import room_to_recurse

# Values by `Expr.key`. A column has a value for each row, and a summary or constant just one.
Values: TypeAlias = Mapping[str, Column]

_SHALLOW = 20  # Levels that fit well within Python's usual recursion limit.


def evaluate(expr: Expr, known: Values, fetch: Callable[[Expr], Column] | None = None) -> Column:
    """The value of `expr`, given those of its inputs and summaries. Shapes broadcast.

    `fetch` supplies what needs a table, where that is not `known`.
    """
    if expr.key in known:
        return known[expr.key]
    fetch = fetch or _Lets(known)
    if expr.depth <= _SHALLOW:
        return _computed(expr, known, fetch)
    with room_to_recurse():  # A result may predict long after its run has given the room back.
        return _computed(expr, known, fetch)


def _computed(expr: Expr, known: Values, fetch: Callable[[Expr], Column]) -> Column:
    match expr:
        case tree.Constant(str() as text):
            return Column("text", np.zeros(()), (text,))
        case tree.Constant(value):
            return Column(expr.kind, np.array(value, dtype=np.float64))
        case tree.Apply(function):
            return _apply(function, [evaluate(p, known, fetch) for p in expr.parts], expr.kind)
        case tree.Ordered():
            return _ordered(expr, evaluate(expr.parts[0], known, fetch))
        case tree.Operation(operators):
            total = evaluate(expr.parts[0], known, fetch)
            for operator, part in zip(operators, expr.parts[1:], strict=True):
                total = _apply(operator, [total, evaluate(part, known, fetch)], expr.kind)
            return total
    return fetch(expr)


def _ordered(expr: tree.Ordered, column: Column) -> Column:
    present = np.isfinite(column.values)
    if expr.breaks:
        codes = np.searchsorted(expr.breaks, column.values).astype(np.float64)
    else:
        values, places = np.unique(column.values[present], return_inverse=True)
        position = {level: index for index, level in enumerate(expr.levels)}
        codes = np.zeros(column.values.shape)
        codes[present] = np.array([position.get(column.spell(v), np.nan) for v in values])[places]
    return Column("text", np.where(present, codes, column.values), expr.levels)


@dataclass(frozen=True)
class _Lets:
    """Computes each `let` once, however often an expression uses it."""

    known: Values
    found: dict[str, Column] = field(default_factory=dict)

    def __call__(self, let: Expr) -> Column:
        assert isinstance(let, tree.Defined), f"{let} was not computed beforehand"
        if let.key not in self.found:
            self.found[let.key] = evaluate(let.parts[0], self.known, self)
        return self.found[let.key]


def learn(
    exprs: Iterable[Expr], known: Values, counts: Floats, weights: Floats | None = None
) -> dict[str, Column]:
    """The summaries in `exprs` that are not yet `known`, over one sample."""
    learned: dict[str, Column] = {}
    if pending := [each for each in tree.summaries_in(exprs) if each.key not in known]:
        so_far = dict(known)
        for summary in pending:
            parts = [evaluate(part, so_far) for part in summary.parts]
            learned[summary.key] = so_far[summary.key] = summarise(summary, parts, counts, weights)
    return learned


def summarise(
    summary: tree.Summary, parts: Sequence[Column], counts: Floats, weights: Floats | None = None
) -> Column:
    """One sample's summary of the values present. It is infinite where it is undefined."""
    columns = [np.broadcast_to(part.values, counts.shape) for part in parts]
    used = (counts > 0) & ~_any(np.isnan, columns)
    if summary.filtered:
        used &= columns[-1] != 0
    columns, counts = [column[used] for column in columns], counts[used]
    if summary.weighted and weights is not None and used.any():
        weighted = counts * weights[used]
        counts = weighted * (counts.sum() / weighted.sum())

    value = 0.0 if summary.name in ("count", "sum") else np.inf
    if _any(np.isinf, columns).any():
        value = np.inf
    elif used.any():
        function = SUMMARIES.get(summary.name, MODE)
        constants = [] if summary.parameter is None else [summary.parameter]
        with np.errstate(all="ignore"):
            arguments = columns[: len(summary.arguments)]
            value = function.compute(counts[None], *arguments, *constants)[0]
    levels = parts[0].levels if summary.kind == "text" else ()
    return Column(summary.kind, np.array(value if np.isfinite(value) else np.inf), levels)


def _apply(name: str, arguments: Sequence[Column], kind: Kind) -> Column:
    function = OPERATORS.get(name) or FUNCTIONS[name]
    values, levels = _on_common_levels(arguments)
    with np.errstate(all="ignore"):
        result = np.asarray(function.compute(*values), dtype=np.float64)
    if not function.sees_missing and not all(np.isfinite(v).all() for v in (result, *values)):
        result = np.where(np.isfinite(result) & ~_any(np.isinf, values), result, np.inf)
        result = np.where(_any(np.isnan, values), np.nan, result)
    return Column(kind, result, levels if kind == "text" else ())


def _any(test: np.ufunc, arrays: Sequence[Floats]) -> np.ndarray:
    return reduce(np.logical_or, map(test, arrays), np.False_)  # type: ignore[arg-type]


def _on_common_levels(columns: Sequence[Column]) -> tuple[list[Floats], tuple[str, ...]]:
    """The values, with text numbered alike in all the columns."""
    texts = [column.levels for column in columns if column.kind == "text"]
    if not texts:
        return [column.values for column in columns], ()
    every, widest = set().union(*texts), max(texts, key=len)
    # One column's own order is kept where it can be, since a DataFrame may have declared it.
    levels = widest if len(every) == len(widest) else tuple(sorted(every, key=level_order))
    return [renumber(c, levels) if c.kind == "text" else c.values for c in columns], levels


def renumber(column: Column, levels: tuple[str, ...]) -> Floats:
    """A text column as positions in `levels`; -1 for text that is not among them."""
    if column.levels == levels:
        return column.values
    position = {level: index for index, level in enumerate(levels)}
    moved = np.array([*(position.get(level, -1) for level in column.levels), 0], dtype=np.float64)
    present = np.isfinite(column.values)
    codes = np.where(present, column.values, -1).astype(np.intp)
    return np.where(present, moved[codes], column.values)
