"""A design's terms as the columns that an estimator takes.

A plain number or category is one `Feature`, which may have gaps. The other terms are built by
the design, and give a feature for each of their columns.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from evalspec.arrays import Bools, Floats
from evalspec.column import Column
from evalspec.design.encoding import Design, Encoding
from evalspec.design.levels import Levels
from evalspec.design.terms import Factor, Term
from evalspec.errors import FitError
from evalspec.expressions import tree
from evalspec.expressions.evaluate import Values, evaluate, learn
from evalspec.learners.prediction import NewRows
from evalspec.resampling.samples import Sample


class Feature(NamedTuple):
    name: str
    column: Column  # NaN where it is missing.
    levels: Levels | None = None  # Those of the training rows, for a category.

    @property
    def codes(self) -> Floats:
        """A category's level; NaN where it is missing, or new to the training rows."""
        assert self.levels is not None
        present = np.isfinite(self.column.values)
        codes = np.full(len(present), np.nan)
        if present.any() and len(self.levels.shares):
            codes[present] = self.levels.codes(self.column.take(present))
        return np.where(codes < len(self.levels.shares), codes, np.nan)

    @property
    def level_names(self) -> list[str]:
        assert self.levels is not None
        return [self.levels.seen.spell(value) for value in self.levels.seen.values]


# From features to what an estimator is given.
Layout: TypeAlias = Callable[[Sequence[Feature]], Any]


def is_plain(term: Term) -> bool:
    factor, *others = term.factors
    return not others and (factor.form == "category" or factor.is_fixed)


def _has_gaps(term: Term, inputs: Values) -> bool:
    column = inputs.get(term.factors[0].value.key)
    return is_plain(term) and column is not None and bool(np.isnan(column.values).any())


@dataclass(frozen=True, eq=False)
class FeatureCoder:
    """What the terms learned from one sample."""

    plain: tuple[Factor, ...]
    summaries: Values
    levels: tuple[Levels | None, ...]
    built: Encoding | None  # Of the other terms.

    @classmethod
    def learn(cls, design: Design, sample: Sample, as_in_regression: bool) -> "FeatureCoder":
        """With `as_in_regression`, the design builds every term, as beside an intercept."""
        if as_in_regression:
            return cls((), {}, (), replace(design, intercept=True).learn(sample))
        plain = tuple(term.factors[0] for term in design.terms if is_plain(term))
        values = [factor.value for factor in plain]
        summaries = learn(values, design.inputs, sample.counts, sample.rows.weights)
        known = {**design.inputs, **summaries}
        levels = tuple(_learn_levels(factor, known, sample) for factor in plain)
        if not (others := tuple(term for term in design.terms if not is_plain(term))):
            return cls(plain, summaries, levels, None)
        # `impute` can predict only from terms that are themselves complete.
        complete = tuple(term for term in design.terms if not _has_gaps(term, design.inputs))
        built = replace(design, terms=others, formula=complete, frozen=None).learn(sample)
        return cls(plain, summaries, levels, built)

    def of(self, rows: NewRows, takes_missing: bool) -> tuple[list[Feature], Bools, Bools]:
        """The features; the rows that have all they need; and those that have a new level."""
        known = {**rows.inputs, **self.summaries}
        features = [
            Feature(_name(factor), _column(factor, known, rows.n), levels)
            for factor, levels in zip(self.plain, self.levels, strict=True)
        ]
        usable, unseen = np.ones(rows.n, dtype=bool), np.zeros(rows.n, dtype=bool)
        for feature in features:
            values = feature.column.values
            usable &= ~np.isinf(values) if takes_missing else np.isfinite(values)
            if feature.levels:
                unseen |= np.isfinite(values) & np.isnan(feature.codes)
        if self.built:
            built = self.built.build(rows.inputs, rows.n)
            named = list(zip(self.built.names, built.values.T, strict=True))
            first = self.built.design.intercept
            features += [Feature(name, Column("number", values)) for name, values in named[first:]]
            usable &= np.isfinite(built.values).all(axis=1)
            unseen |= built.unseen
        return features, usable, unseen & usable


def _name(factor: Factor) -> str:
    """`factor(cylinders)` is still the column `cylinders`, which a pipeline may ask for."""
    is_column = isinstance(factor.value, tree.Source | tree.Defined)
    return getattr(factor.value, "name") if is_column else factor.label  # noqa: B009


def _column(factor: Factor, known: Values, n: int) -> Column:
    column = evaluate(factor.value, known)
    return replace(column, values=np.broadcast_to(column.values, n))


def _learn_levels(factor: Factor, known: Values, sample: Sample) -> Levels | None:
    column = _column(factor, known, len(sample.rows)).take(sample.present)
    if (broken := np.isinf(column.values)).any():
        row = sample.rows.numbers[sample.present][broken.argmax()] + 1
        raise FitError(f"`{factor.label}` is not a finite number in row {row}")
    if factor.form != "category":
        return None
    if not (present := ~np.isnan(column.values)).any():
        return Levels(column.take(present), np.empty(0))
    return Levels.learn(column.take(present), sample.pick(sample.counts)[present], factor.reference)


def indicators(features: Sequence[Feature]) -> list[Feature]:
    """Each category as a column for each level, so that no level is special. Two need only one.

    A new level gets each column's mean.
    """
    found = []
    for feature in features:
        if feature.levels is None:
            found.append(feature)
            continue
        codes, names = feature.codes, feature.level_names
        is_missing = np.isnan(feature.column.values)
        for code in range(len(names) == 2, len(names)):
            values = np.where(np.isnan(codes), feature.levels.shares[code], codes == code)
            values[is_missing] = np.nan
            found.append(Feature(f"{feature.name} is {names[code]}", Column("boolean", values)))
    return found


def with_indicators(features: Sequence[Feature]) -> Floats:
    return with_codes(indicators(features))


def with_codes(features: Sequence[Feature]) -> Floats:
    return np.array([each.codes if each.levels else each.column.values for each in features]).T


def as_frame(features: Sequence[Feature]) -> pd.DataFrame:
    """Categories are pandas' own, but true and false are 1 and 0, which every estimator takes."""
    columns = [
        _categorical(each) if each.levels and each.column.kind != "boolean" else each.column.values
        for each in features
    ]
    frame = pd.DataFrame(dict(enumerate(columns)))
    # LightGBM and XGBoost refuse these signs in a column's name.
    frame.columns = pd.Index([re.sub(r'[][{}<",:]+', "_", each.name) for each in features])
    return frame


def _categorical(feature: Feature) -> pd.Categorical:
    """Levels that are new come last, so that the others keep their codes."""
    column, codes = feature.column, feature.codes
    is_new = np.isnan(codes) & ~np.isnan(column.values)
    new, places = np.unique(column.values[is_new], return_inverse=True)
    codes[is_new] = len(feature.level_names) + places
    names = [*feature.level_names, *map(column.spell, new)]
    levels = pd.Index(names, dtype=float if column.kind == "number" else None)
    return pd.Categorical.from_codes(np.nan_to_num(codes, nan=-1).astype(np.intp), levels)
