"""Binds the variables of a formula, and decides which columns `.` stands for."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from evalspec import limits
from evalspec.design.bases import BASES
from evalspec.design.terms import Factor, Term
from evalspec.errors import EvalspecError, Span, counted, listed, pointing_at, suggest
from evalspec.expressions import tree
from evalspec.expressions.tree import Expr
from evalspec.plan.formulas import identifiers
from evalspec.plan.names import categories, kinds
from evalspec.plan.names.binder import imputed
from evalspec.plan.rows.setting import Setting
from evalspec.results.common import Note
from evalspec.syntax import nodes
from evalspec.syntax.arguments import flag, match_arguments, whole_number
from evalspec.syntax.nodes import Node
from evalspec.syntax.writing import written

TERMS = {
    "factor": 'a category; `levels = […]` gives their order, and `ref = "level"` the reference',
    "C": "the same as `factor`",
    "offset": "a term whose coefficient is fixed at 1",
} | {name: basis.description for name, basis in BASES.items()}


@dataclass(frozen=True)
class ReadTerm(nodes.Name):
    """A term that is bound already, and stands in a formula under its label."""

    term: Term = field(kw_only=True)


class Factors:
    """The factors of one statement. Each is bound once, however many candidates have it."""

    def __init__(self, setting: Setting, reserved: Sequence[Expr] = ()) -> None:
        """`reserved` are columns beside the declared ones that `.` must skip."""
        self._setting, self._binder = setting, setting.binder
        self.statistics = setting.binder.statistics.keys()
        self._reserved = [*reserved, *(each.value for each in setting.structure.declared)]
        self._bound: dict[Node, Factor] = {}
        self._main_effect = cache(lambda factor: Term((factor,)))
        self._dots: dict[str, list[Term]] = {}
        self._ranges: dict[Node, list[Term]] = {}
        self.sides: dict[object, Any] = {}  # The right-hand sides read so far.

    def of(self, node: Node) -> Factor:
        if (factor := self._bound.get(node)) is None:
            factor = self._bound[node] = self._bind(node)
        return factor

    def term(self, node: Node) -> Term:
        return node.term if isinstance(node, ReadTerm) else self._main_effect(self.of(node))

    def _bind(self, node: Node) -> Factor:
        name = node.name.text if isinstance(node, nodes.Call) else None
        if isinstance(node, nodes.Call) and name in ("factor", "C"):
            return self._category(node)
        if isinstance(node, nodes.Call) and name in BASES:
            return self._basis(node)
        value = self._varying(node)
        if name == "I" and isinstance(value, tree.Source | tree.Defined) and value.kind == "number":
            # As in R, `I(x)` is another term than `x`.
            value = tree.Operation(("*",), parts=(value, tree.Constant(1.0)))
        label = node.text if isinstance(node, nodes.Name) else written(node)
        return _plain(f"({label})" if isinstance(node, nodes.Chain) else label, value)

    def _varying(self, node: Node) -> Expr:
        value = self._binder.bind(node)
        if not value.by_row and not value.learns:
            hint = "arithmetic goes inside `I(…)`; `0` and `1` remove and keep the intercept"
            if isinstance(node, nodes.Text):
                hint = kinds.quoted_name(node)
            raise EvalspecError(f"`{written(node)}` is a constant, not a term", node.span, hint)
        return value

    def _category(self, call: nodes.Call) -> Factor:
        given = match_arguments(call, ["x"], ["levels"], ["ref"])
        value, reference = self._varying(given["x"]), None
        if "levels" in given:
            value = self._binder.with_levels(given)
        if node := given.get("ref"):
            column = self._setting.view.value(value).take(self._setting.kept)
            reference = categories.spelling(node, column)
            levels = [column.spell(each) for each in np.unique(column.values) if np.isfinite(each)]
            if reference not in levels:
                message = f"`{written(given['x'])}` has no level `{reference}`"
                hint = suggest(reference, levels, "its levels are")
                raise EvalspecError(message, node.span, hint)
        return Factor(written(call), value, "category", reference=reference)

    def _basis(self, call: nodes.Call) -> Factor:
        name, basis = call.name.text, BASES[call.name.text]
        if name != "poly" and any(_is_named(part, "knots") for part in call.parts):
            return self._with_knots(call)
        given = match_arguments(call, ["x", basis.size], named=["raw"] if name == "poly" else [])
        value = kinds.require(self._varying(given["x"]), "number", given["x"], f"`{name}`")
        width = whole_number(given[basis.size], f"the {basis.size} of `{name}`", basis.least)
        limits.DESIGN_COLUMNS.check(width, call.span)
        raw = "raw" in given and flag(given["raw"], "`raw`")
        return Factor(written(call), value, name, width, raw)

    def _with_knots(self, call: nodes.Call) -> Factor:
        name = call.name.text
        given = match_arguments(call, ["x"], ["df"], ["knots"])
        if "df" in given:
            message = f"`{name}` needs no `df`, since its knots are given"
            raise EvalspecError(message, given["df"].span, "keep one of them")
        value = kinds.require(self._varying(given["x"]), "number", given["x"], f"`{name}`")
        knots = categories.rising(given["knots"], "the `knots`")
        x = self._setting.view.value(value).values[self._setting.kept]
        x = x[np.isfinite(x)]
        if len(x) and (beyond := [knot for knot in knots if not x.min() < knot < x.max()]):
            message = f"the knot {beyond[0]:g} is not inside the range of `{written(given['x'])}`"
            hint = f"give only inner knots, between {x.min():g} and {x.max():g}"
            raise EvalspecError(message, given["knots"].span, hint)
        return Factor(written(call), value, name, BASES[name].least + len(knots), knots=knots)

    def offset(self, call: nodes.Call) -> Factor:
        node = match_arguments(call, ["x"])["x"]
        return Factor(
            written(call), kinds.require(self._binder.bind(node), "number", node, "`offset`")
        )

    def between(self, node: nodes.NameRange, response: Expr) -> list[Term]:
        if node not in self._ranges:
            with pointing_at(node.span):
                names = self._binder.columns_between(node)
                self._ranges[node] = [Term((self._column(name),)) for name in names]
        return [term for term in self._ranges[node] if term.factors[0].value.key != response.key]

    def _column(self, name: str) -> Factor:
        return _plain(name, self._setting.dataset.column(name))

    def note(self, code: str, message: str) -> None:
        self._binder.remarks.add(Note(code, message))

    def nothing_removed(self, node: Node) -> None:
        if not self._dots:
            advice = "to subtract, write `I(a - b)`"
            self.note("nothing-removed", f"`- {written(node)}` removes no term; {advice}.")

    def dot(self, response: Expr, span: Span) -> list[Term]:
        if response.key not in self._dots:
            with pointing_at(span):
                self._dots[response.key] = [Term((f,)) for f in self._every_predictor(response)]
        return self._dots[response.key]

    def _every_predictor(self, response: Expr) -> list[Factor]:
        dataset = self._setting.dataset
        own = _named([response, *self._reserved])
        labels, origins = dataset.table.row_labels if dataset.table else (), _origins(response)
        kept, skipped, removed = [], [], self._removed()
        for name in (name for name in dataset.names if name not in own):
            if name in removed and not self._is_readable(name):
                skipped.append(f"`{name}` (removed)")
            elif dataset.table and name not in dataset.lets and dataset.table.holds_lists(name):
                skipped.append(f"`{name}` (lists)")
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
        if taken := [f"`{each.label}`" for each in kept if each.label in removed]:
            message += f" A minus sign then removes {listed(taken, most=12)}."
        self.note("dot", message)
        return kept

    def _removed(self) -> set[str]:
        """The columns that are taken from a `.` with a minus sign."""
        roots = (*self._setting.statement.parts, *self._setting.statement.clause("from"))
        chains = (node for root in roots for node in root.walk() if isinstance(node, nodes.Chain))
        return {
            name
            for chain in chains
            if "-" in chain.operators and any(isinstance(node, nodes.Dot) for node in chain.walk())
            for sign, part in zip(chain.operators, chain.parts[1:], strict=True)
            if sign == "-"
            for name in self._listed_columns(part) or ()
        }

    def _listed_columns(self, node: Node) -> list[str] | None:
        """Those of `a`, `x1..x5` or `(a + b)`; None for anything else."""
        if isinstance(node, nodes.Name):
            return [self._binder.column_name(node)]
        if isinstance(node, nodes.NameRange):
            return list(self._binder.columns_between(node))
        if not isinstance(node, nodes.Chain) or set(node.operators) != {"+"}:
            return None
        parts = [self._listed_columns(part) for part in node.parts]
        return None if None in parts else [name for part in parts for name in part or ()]

    def readable(self, node: Node) -> list[Term] | None:
        """Where `node` only lists columns, the terms of those that can be read."""
        names = self._listed_columns(node)
        if names is None:
            return None
        return [Term((self._column(name),)) for name in names if self._is_readable(name)]

    def _is_readable(self, name: str) -> bool:
        """`. - notes` must work however untidy `notes` is."""
        try:
            self._setting.dataset.column(name)
        except EvalspecError:
            return False
        return True

    def _why_useless(self, factor: Factor) -> str | None:
        column = self._setting.view.value(factor.value)
        used = column.values[self._setting.kept]
        if not np.fmax.reduce(used) > np.fmin.reduce(used):
            return "empty" if np.isnan(used).all() else "constant"
        if column.kind == "text":
            present = used[~np.isnan(used)].astype(np.intp)
            return identifiers.among_text(present)
        table = self._setting.dataset.table
        if table and isinstance(factor.value, tree.Source):
            column = table.column(factor.value.name)  # As it was before any `where`.
        return (
            identifiers.among_numbers(factor.label, column.values)
            if column.kind == "number"
            else None
        )


def _is_named(argument: Node, name: str) -> bool:
    return isinstance(argument, nodes.Keyword) and argument.name.text == name


def _plain(label: str, value: Expr) -> Factor:
    return Factor(label, value, "category" if value.kind in ("text", "boolean") else "number")


def with_imputation(term: Term, by_mean: bool) -> Term:
    def filled(factor: Factor) -> Factor:
        label = f"impute({factor.label}{', by = mean' * by_mean})"
        value = imputed(factor.value, factor.form == "category", by_mean)
        return replace(factor, label=label, value=value)

    return Term(tuple(map(filled, term.factors)))


def _named(exprs: Sequence[Expr]) -> set[str]:
    """The columns that these expressions name themselves."""
    found = tree.nodes_in(exprs, stop_at=tree.is_let)
    return {each.name for each in found if isinstance(each, tree.Source | tree.Defined)}


def _origins(expr: Expr) -> set[str]:
    """What a row's value is made of, lags aside: knowing the past is no leak."""
    found = tree.nodes_in([expr], stop_at=lambda each: isinstance(each, tree.Lag))
    return {each.key for each in found if isinstance(each, tree.Source | tree.Draw)}
