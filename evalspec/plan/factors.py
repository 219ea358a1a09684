"""Binds the variables of a formula, and decides which columns `.` stands for."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evalspec import limits
from evalspec.design.bases import BASES
from evalspec.design.terms import Factor, Term
from evalspec.errors import EvalspecError, Span, counted, listed, pointing_at, suggest
from evalspec.expressions import tree
from evalspec.expressions.tree import Expr
from evalspec.plan import kinds
from evalspec.plan.binder import imputed
from evalspec.plan.setting import Setting
from evalspec.results.common import Note
from evalspec.syntax import nodes
from evalspec.syntax.arguments import flag, match_arguments, whole_number
from evalspec.syntax.nodes import Node
from evalspec.syntax.writing import written

TERMS = {
    "factor": 'a category; `ref = "level"` picks the reference',
    "C": "the same as `factor`",
    "offset": "a term whose coefficient is fixed at 1",
} | {name: basis.description for name, basis in BASES.items()}


class Factors:
    """The factors of one statement. Each is bound once, however many candidates have it."""

    def __init__(self, setting: Setting, reserved: Sequence[Expr] = ()) -> None:
        """`reserved` are columns beside the declared ones that `.` must skip."""
        self._setting, self._binder = setting, setting.binder
        self._reserved = [*reserved, *(each.value for each in setting.structure.declared)]
        self._bound: dict[Node, Factor] = {}
        self._dots: dict[str, list[Factor]] = {}

    def of(self, node: Node) -> Factor:
        if node not in self._bound:
            self._bound[node] = self._bind(node)
        return self._bound[node]

    def _bind(self, node: Node) -> Factor:
        name = node.name.text if isinstance(node, nodes.Call) else None
        if isinstance(node, nodes.Call) and name in ("factor", "C"):
            return self._category(node)
        if isinstance(node, nodes.Call) and name in BASES:
            return self._basis(node)
        value = self._binder.bind(node)
        if not value.by_row and not value.learns:
            hint = "arithmetic goes inside `I(…)`; `0` and `1` remove and keep the intercept"
            if isinstance(node, nodes.Text):
                hint = f"quotes make text; a column's name goes in backticks: `{node.value}`"
            raise EvalspecError(f"`{written(node)}` is a constant, not a term", node.span, hint)
        label = node.text if isinstance(node, nodes.Name) else written(node)
        return _plain(f"({label})" if isinstance(node, nodes.Chain) else label, value)

    def _category(self, call: nodes.Call) -> Factor:
        given = match_arguments(call, ["x"], named=["ref"])
        value, reference = self._binder.bind(given["x"]), None
        if node := given.get("ref"):
            reference = node.value if isinstance(node, nodes.Text) else written(node)
            column = self._setting.view.value(value).take(self._setting.passes)
            levels = [column.spell(each) for each in np.unique(column.values) if np.isfinite(each)]
            if reference not in levels:
                message = f"`{written(given['x'])}` has no level `{reference}`"
                raise EvalspecError(
                    message, node.span, suggest(reference, levels, "its levels are")
                )
        return Factor(written(call), value, "category", reference=reference)

    def _basis(self, call: nodes.Call) -> Factor:
        name, basis = call.name.text, BASES[call.name.text]
        given = match_arguments(call, ["x", basis.size], named=["raw"] if name == "poly" else [])
        value = kinds.require(self._binder.bind(given["x"]), "number", given["x"], f"`{name}`")
        width = whole_number(given[basis.size], f"the {basis.size} of `{name}`", basis.least)
        limits.DESIGN_COLUMNS.check(width, call.span)
        raw = "raw" in given and flag(given["raw"], "`raw`")
        return Factor(written(call), value, name, width, raw)

    def offset(self, call: nodes.Call) -> Factor:
        node = match_arguments(call, ["x"])["x"]
        return Factor(
            written(call), kinds.require(self._binder.bind(node), "number", node, "`offset`")
        )

    def between(self, node: nodes.NameRange, response: Expr) -> list[Factor]:
        with pointing_at(node.span):
            found = map(self._column, self._binder.columns_between(node))
            return [factor for factor in found if factor.value.key != response.key]

    def _column(self, name: str) -> Factor:
        return _plain(name, self._setting.dataset.column(name))

    def nothing_removed(self, node: Node) -> None:
        if not self._dots:
            message = f"`- {written(node)}` removes no term; to subtract, write `I(a - b)`."
            self._binder.remarks.add(Note("nothing-removed", message))

    def dot(self, response: Expr, span: Span) -> list[Factor]:
        if response.key not in self._dots:
            with pointing_at(span):
                self._dots[response.key] = self._every_predictor(response)
        return self._dots[response.key]

    def _every_predictor(self, response: Expr) -> list[Factor]:
        dataset = self._setting.dataset
        own = {each.name for each in _named([response, *self._reserved])}
        labels, origins = dataset.table.row_labels if dataset.table else (), _origins(response)
        kept, skipped, removed = [], [], self._removed()
        for name in (name for name in dataset.names if name not in own):
            if name in removed and not self._is_readable(name):
                skipped.append(f"`{name}` (removed)")
            elif name in labels:
                skipped.append(f"`{name}` (row labels)")
            elif dataset.table and dataset.lets and origins & _origins(dataset.column(name)):
                skipped.append(f"`{name}` (tied to the response by `let`)")
            elif reason := self._why_useless(factor := self._column(name)):
                skipped.append(f"`{name}` ({reason})")
            else:
                kept.append(factor)
        message = f"`.` stands for {counted(len(kept), 'column')}"
        message += f": {listed([f'`{each.label}`' for each in kept], most=30)}." if kept else "."
        message += f" It leaves out {listed(skipped, most=12)}." if skipped else ""
        self._binder.remarks.add(Note("dot", message))
        return kept

    def _removed(self) -> set[str]:
        """The columns that follow a minus sign."""
        roots = (*self._setting.statement.parts, *self._setting.statement.clause("from"))
        chains = (node for root in roots for node in root.walk() if isinstance(node, nodes.Chain))
        return {
            self._binder.column_name(part)
            for chain in chains
            for sign, part in zip(chain.operators, chain.parts[1:], strict=True)
            if sign == "-" and isinstance(part, nodes.Name)
        }

    def _is_readable(self, name: str) -> bool:
        """`. - notes` must work however untidy `notes` is."""
        try:
            self._setting.dataset.column(name)
        except EvalspecError:
            return False
        return True

    def is_unreadable(self, node: Node) -> bool:
        return isinstance(node, nodes.Name) and not self._is_readable(
            self._binder.column_name(node)
        )

    def _why_useless(self, factor: Factor) -> str | None:
        column = self._setting.view.value(factor.value)
        passes = self._setting.passes
        used = column.values if passes.all() else column.values[passes]
        if not np.fmax.reduce(used) > np.fmin.reduce(used):
            return "empty" if np.isnan(used).all() else "constant"
        if column.kind == "text":
            present = used[~np.isnan(used)].astype(np.intp)
            return "all different" if np.bincount(present).max() == 1 else None
        table = self._setting.dataset.table
        if table and isinstance(factor.value, tree.Source):
            column = table.column(factor.value.name)  # As it was before any `where`.
        first, n = column.values[0], len(column.values)
        if column.kind == "number" and first in (0, 1) and column.values[-1] == first + n - 1:
            return "row numbers" if (column.values == first + np.arange(n)).all() else None
        return None


def _plain(label: str, value: Expr) -> Factor:
    return Factor(label, value, "category" if value.kind in ("text", "boolean") else "number")


def with_imputation(term: Term) -> Term:
    return Term(
        tuple(
            replace(f, label=f"impute({f.label})", value=imputed(f.value, f.form == "category"))
            for f in term.factors
        )
    )


def _named(exprs: Sequence[Expr]) -> list[tree.Source | tree.Defined]:
    """The columns that these expressions name themselves."""
    found, pending = [], list(exprs)
    while pending:
        expr = pending.pop()
        if isinstance(expr, tree.Source | tree.Defined):
            found.append(expr)
        else:
            pending += expr.parts
    return found


def _origins(expr: Expr) -> set[str]:
    """What a row's value is made of, lags aside: knowing the past is no leak."""
    found, seen, pending = set(), set(), [expr]
    while pending:
        expr = pending.pop()
        if isinstance(expr, tree.Source | tree.Draw):
            found.add(expr.key)
        if not isinstance(expr, tree.Lag) and expr.key not in seen:
            seen.add(expr.key)
            pending += expr.parts
    return found
