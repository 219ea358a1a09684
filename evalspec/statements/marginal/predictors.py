"""The predictors of a model as a reader names them, and its rows with one of them changed."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evalspec.arrays import Ints
from evalspec.column import Column
from evalspec.design.encoding import Design
from evalspec.design.terms import Factor
from evalspec.expressions import tree
from evalspec.expressions.evaluate import evaluate, learn
from evalspec.expressions.tree import Expr
from evalspec.learners.fit import Fit
from evalspec.learners.prediction import Altered, NewRows
from evalspec.plan.names.datasets import has_own_draws
from evalspec.plan.rows.frame import ModelFrame

_NUISANCES = ("absorb", "strata")  # Specials whose categories have no coefficients.
_STEPPED = ("floor", "ceiling", "round", "sign")


@dataclass(frozen=True, eq=False)
class Predictor:
    """A column, a lag, or a category that the formula makes, such as `cut(age, [40])`."""

    name: str
    value: Expr
    is_category: bool
    reference: str | None = None


def is_measured(expr: Expr) -> bool:
    """Whether it stays as it is when the columns beneath it change."""
    return isinstance(expr, tree.Source | tree.Lag | tree.Draw) or (
        isinstance(expr, tree.Defined) and has_own_draws(expr)
    )


def beneath(exprs: Iterable[Expr]) -> dict[str, Expr]:
    """These expressions and all that they are computed from, by key."""
    return {each.key: each for each in tree.nodes_in(exprs, is_measured)}


def columns_in(exprs: Iterable[Expr]) -> list[Expr]:
    """The columns and lags that are written in them."""

    def is_named(expr: Expr) -> bool:
        return isinstance(expr, tree.Source | tree.Defined | tree.Lag)

    found = tree.nodes_in(exprs, lambda each: is_named(each) or isinstance(each, tree.Summary))
    return [each for each in found if is_named(each)]


def name_of(expr: Expr) -> str:
    if isinstance(expr, tree.Lag):
        inner = ", ".join(map(name_of, columns_in(expr.parts)))
        return f"lag({inner}{f', {expr.steps}' * (expr.steps > 1)})"
    assert isinstance(expr, tree.Source | tree.Defined)
    return expr.name


def factors_with_effects(design: Design) -> list[Factor]:
    """Not offsets, nor categories that only group the rows."""
    terms = (term for each in design.specials if each.name not in _NUISANCES for term in each.terms)
    return [*design.factors, *(factor for term in terms for factor in term.factors)]


def predictors_of(factors: Sequence[Factor]) -> list[Predictor]:
    """In written order. A number made from the others alone, as x² from x, only moves with them."""
    found: dict[str, Predictor] = {}
    for factor in factors:
        value = _unfilled(factor.value)
        columns = columns_in([value])
        if factor.form == "category" and [each.key for each in columns] != [value.key]:
            is_reordered = isinstance(value, tree.Ordered) and not value.breaks
            is_column = is_reordered and columns == [*value.parts]
            name = name_of(columns[0]) if is_column else factor.label
            found.setdefault(value.key, Predictor(name, value, True, factor.reference))
            continue
        for column in columns:
            found.setdefault(column.key, as_predictor(column, factors))

    def follows(expr: Expr) -> bool:
        parts = [part for part in expr.parts if part.by_row]
        return not is_measured(expr) and all(p.key in found or follows(p) for p in parts)

    return [each for each in found.values() if each.is_category or not follows(each.value)]


def as_predictor(column: Expr, factors: Sequence[Factor]) -> Predictor:
    own = (f for f in factors if f.form == "category" and _unfilled(f.value).key == column.key)
    category = next(own, None)
    is_category = category is not None or column.kind in ("text", "boolean")
    reference = category.reference if category else None
    return Predictor(name_of(column), column, is_category, reference)


def _unfilled(expr: Expr) -> Expr:
    """The column within `impute(x)`."""
    if isinstance(expr, tree.Apply) and expr.function == "impute":
        return _unfilled(expr.parts[0])
    return expr


def steps_in(factors: Sequence[Factor]) -> list[Expr]:
    """What would change in steps as a number in it changes, such as `x > 30`."""
    rounds = (
        each
        for each in beneath(factor.value for factor in factors).values()
        if each.kind in ("text", "boolean")
        or (isinstance(each, tree.Apply) and each.function in _STEPPED)
    )
    categories = (factor.value for factor in factors if factor.form == "category")
    return [*rounds, *categories]


def moving_with(exprs: Iterable[Expr]) -> dict[str, list[Expr]]:
    """By a value's key, the others among these that are computed from it."""
    found: dict[str, list[Expr]] = {}
    for each in exprs:
        for key in beneath([each]).keys() - {each.key}:
            found.setdefault(key, []).append(each)
    return found


class _Lazy(Mapping[str, Column]):
    """Columns that are made when they are first read, apart from those `given`."""

    def __init__(
        self, keys: Iterable[str], make: Callable[[str], Column], given: Mapping[str, Column]
    ) -> None:
        self._make, self._made = make, dict.fromkeys(keys) | dict(given)

    def __getitem__(self, key: str) -> Column:
        self._made[key] = found = self._made[key] or self._make(key)
        return found

    def __iter__(self) -> Iterator[str]:
        return iter(self._made)

    def __len__(self) -> int:
        return len(self._made)


@dataclass(frozen=True, eq=False)
class FittedRows:
    """The rows that a model was fitted to, ready to be predicted with other values."""

    fit: Fit
    frame: ModelFrame

    @cached_property
    def _inputs(self) -> dict[str, Expr]:
        return {each.key: each for each in tree.inputs_of(self.fit.design.values)}

    @cached_property
    def _measured(self) -> dict[str, Column]:
        """With their gaps filled once, so that changing one predictor refills no other."""
        design, sample = self.fit.design, self.fit.sample
        found = {
            k: self.frame.column(e)
            for k, e in beneath(self._inputs.values()).items()
            if is_measured(e)
        }
        if filling := design.filling:
            fills = filling.learn({}, sample).fills(design.inputs, len(sample.rows))
            for mean in filling.means:
                if column := found.get(key := mean.parts[0].key):
                    filled = np.where(
                        np.isnan(column.values), fills[mean.key].values, column.values
                    )
                    found[key] = replace(column, values=filled)
        return found

    def column(self, expr: Expr) -> Column:
        sample, known = self.fit.sample, self._measured
        learned = learn([expr], self.fit.design.inputs, sample.counts, sample.rows.weights)
        return evaluate(expr, known | learned)

    def at(self, positions: Ints, changed: Mapping[str, Column]) -> NewRows:
        """`changed` has other values for these rows, by key. What is made from them follows."""
        is_run = (np.diff(positions) == 1).all()  # Then nothing need be copied.
        rows = slice(positions[0], positions[-1] + 1) if is_run else positions
        known = _Lazy(self._measured, lambda key: self._measured[key].take(rows), changed)
        inputs = _Lazy(self._inputs, lambda key: evaluate(self._inputs[key], known), changed)
        altered = Altered(positions, frozenset(changed))
        return NewRows(inputs, len(positions), altered=altered if self._keeps(altered) else None)

    def _keeps(self, altered: Altered) -> bool:
        """Whether every other value is just as the fit had it, the filled ones too."""
        if not (filling := self.fit.design.filling):
            return True
        is_filled = all(mean.parts[0].key in self._measured for mean in filling.means)
        return is_filled and self.fit.columns_rebuilt(altered.changed) is not None
