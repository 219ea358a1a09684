"""What `impute` fills among the rows used."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from evalspec.arrays import Ints
from evalspec.errors import EvalspecError, Span, counted, listed
from evalspec.expressions import tree
from evalspec.expressions.tree import Expr
from evalspec.plan.names.datasets import View
from evalspec.results.common import Note


def filled_notes(view: View, exprs: Sequence[Expr], order: Ints | slice) -> list[Note]:
    gaps = {_name(x): np.isnan(view.value(x).values[order]) for x in _filled_in(exprs)}
    parts = [
        f"{own.sum():,} of the {counted(len(own), 'value')} of {name}"
        for name, own in gaps.items()
        if own.any()
    ]
    if not parts:
        return []
    return [Note("values-imputed", f"`impute` filled {listed(parts, most=12)}.")]


def check_gaps_are_left(
    view: View,
    passes: np.ndarray,
    order: Ints | slice,
    needs: Mapping[str, Sequence[Expr]],
    span: Span,
) -> None:
    """Refuses a comparison that would judge `impute` only on rows where it does nothing.

    `needs` has the response and the predictors of each candidate, by its label.
    """
    for label, exprs in needs.items():
        gaps = {_name(x): np.isnan(view.value(x).values) for x in _filled_in(exprs)}
        if not gaps or any(each[order].any() for each in gaps.values()):
            continue
        usable = passes & (view.counts > 0)
        for expr in (*exprs, *(each.value for each in view.structure.declared)):
            usable &= ~np.isnan(view.value(expr).values)
        if weights := view.structure.weights:
            usable &= view.value(weights.value).values > 0
        if lost := [name for name, own in gaps.items() if (own & usable).any()]:
            message = (
                f"`impute` has nothing to fill in `{label}`: all candidates use the same rows, "
                f"and a rival leaves out those that lack {listed(lost)}"
            )
            hint = "use `impute` in the rivals too, as in `{impute(x), impute(x, by = mean)}`"
            raise EvalspecError(message, span, hint)


def _filled_in(exprs: Iterable[Expr]) -> list[Expr]:
    return [each.parts[0] for each in tree.summaries_in(exprs) if each.imputes]


def _name(expr: Expr) -> str:
    found = tree.nodes_in([expr], stop_at=tree.is_let)
    names = (f"`{each.name}`" for each in found if isinstance(each, tree.Source | tree.Defined))
    return " with ".join(names)
