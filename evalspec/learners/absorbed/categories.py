"""The absorbed categories, as one sample learns them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.design.encoding import Design
from evalspec.design.terms import Special, Term
from evalspec.learners.mixed.groupings import Grouping
from evalspec.learners.prediction import NewRows
from evalspec.resampling.samples import Sample
from evalspec.solvers.effects import Effects


@dataclass(frozen=True, eq=False)
class Categories:
    """The largest comes first. They may know of levels that the sample lacks."""

    groupings: tuple[Grouping, ...]

    @classmethod
    def learn(cls, design: Design, terms: tuple[Term, ...], sample: Sample) -> "Categories":
        def learn(term: Term) -> Grouping:
            # Numbering levels teaches a fit nothing, so one numbering serves every sample.
            rows = sample.root if all(each.is_fixed for each in term.factors) else sample
            special = Special("absorb", term.label, groups=term.factors)
            return rows.cache.get(
                ("absorbed", term.label, term.key), lambda: Grouping.learn(design, special, rows)
            )

        return cls(tuple(sorted(map(learn, terms), key=lambda each: -len(each.keys))))

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(len(each.keys) for each in self.groupings)

    @cached_property
    def codes(self) -> tuple[Ints, ...]:
        """Of every row of the statement; -1 for a level that is not known."""
        return tuple(each.own.levels for each in self.groupings)

    def effects(self, sample: Sample, weights: Floats) -> Effects:
        return Effects(tuple(map(sample.pick, self.codes)), self.sizes, weights)

    def of(self, rows: NewRows) -> tuple[tuple[Ints, ...], Floats]:
        """The codes of other rows; and NaN for a row that lacks a category, else 0."""
        placed = [each.place(rows) for each in self.groupings]
        gaps = np.sum([0 * each.columns[:, 0] for each in placed], axis=0)
        return tuple(each.levels for each in placed), gaps


def without(design: Design, terms: tuple[Term, ...]) -> Design:
    """The other terms. They are coded as beside an intercept, since any category holds one."""
    others = tuple(term for term in design.terms if term not in terms)
    return replace(design, terms=others, intercept=True, specials=(), frozen=None)
