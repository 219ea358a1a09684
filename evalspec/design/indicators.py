"""A design's matrix in which the columns of a category of many levels are never built."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evalspec.arrays import Bools, Floats, Ints, sums_by
from evalspec.design.encoding import Design, Encoding
from evalspec.design.levels import Levels
from evalspec.design.matrix import Matrix, frozen_like, matrix_for
from evalspec.design.terms import Term
from evalspec.design.widths import Widths
from evalspec.expressions.evaluate import Values
from evalspec.factored import Factored
from evalspec.resampling.samples import Sample

MANY = 100  # With fewer levels, the columns are as quick to build.


def lone_categories(design: Design) -> Iterator[Term]:
    """The main effects of categories that are in no interaction."""
    uses = Counter(factor.key for term in design.terms for factor in term.factors)
    for term in design.terms:
        factor = term.factors[0]
        if factor.form == "category" and len(term.factors) == uses[factor.key] == 1:
            yield term


def unbuilt_terms(design: Design) -> dict[Term, int]:
    """Those whose columns `factored_matrix_for` does without, and how many each has."""
    widths = Widths(design.inputs)
    levels = ((term, widths.of([term])) for term in lone_categories(design) if design.intercept)
    return {term: count - 1 for term, count in levels if count >= MANY}


@dataclass(frozen=True, eq=False)
class FactoredMatrix(Matrix):
    """Its `values` are `Factored`, of the categories' indicators and the `others`' columns.

    Each category has a further indicator, after all the rest, for a level that was not seen.
    """

    others: Matrix
    terms: tuple[Term, ...]
    is_indicator: Bools  # Of each column.

    def on(self, inputs: Values, n: int) -> "FactoredMatrix":
        return self._beside(self.others.on(inputs, n), inputs)

    def _beside(self, others: Matrix, inputs: Values) -> "FactoredMatrix":
        from scipy.sparse import csr_array, diags_array, eye_array, hstack, vstack

        n, places = len(others.values), np.flatnonzero(self.is_indicator)
        is_novel, is_broken = np.zeros(n, bool), np.zeros(n, bool)
        indicators, novel, shares = [], [], np.zeros((len(self.terms), len(self.scales)))
        for index, term in enumerate(self.terms):
            coder, own = _coder(self.encoding, term)
            column = self.encoding.column(term.factors[0], n, inputs)
            is_broken |= ~(is_finite := np.isfinite(column.values))
            codes = coder.codes(replace(column, values=np.where(is_finite, column.values, 0)))
            every = csr_array((np.ones(n), codes, np.arange(n + 1)), (n, len(own) + 2))
            indicators.append(every[:, 1:-1])
            novel.append(every[:, -1:])
            shares[index, own] = coder.shares[1:]
            is_novel |= codes > len(own)
        # The intercept's column centres the indicators. The others are standardised already.
        identity, factors = eye_array(len(self.scales), format="csr"), 1 / self.scales
        centring = csr_array([np.where(self.is_indicator, -self.centres * factors, 0)])
        rest = identity[np.flatnonzero(~self.is_indicator)]
        of_levels = vstack([identity[places], csr_array(shares)]) @ diags_array(factors)
        right = vstack([of_levels, rest[:1] + centring, rest[1:]], "csr")
        dense = np.where(is_broken[:, None], np.nan, others.values) if is_broken.any() else None
        sparse = hstack([*indicators, *novel], "csr")
        values: Any = Factored(sparse, others.values if dense is None else dense, right)
        unseen = (others.unseen | is_novel) & ~np.isnan(values.dense[:, 0])
        return replace(self, values=values, offset=others.offset, unseen=unseen)

    def unscale(self, slopes: Floats) -> Floats:
        found = slopes / self.scales
        found[..., ~self.is_indicator] = self.others.unscale(slopes[..., ~self.is_indicator])
        found[..., 0] -= (slopes / self.scales) @ (self.centres * self.is_indicator)
        return found

    @property
    def ranges(self) -> Floats:
        found = 1 / self.scales
        found[~self.is_indicator] = self.others.ranges
        return found

    @property
    def is_coded(self) -> Bools:
        found = self.is_indicator.copy()
        found[~self.is_indicator] = self.others.is_coded
        return found


def factored_matrix_for(design: Design, sample: Sample) -> Matrix:
    """As `matrix_for`, for a caller whose arithmetic a `Factored` can do."""

    def learn() -> Matrix | None:
        terms = tuple(unbuilt_terms(design))
        return _learn(design, terms, sample) if terms else None

    return sample.cache.get(("factored", design.key), learn) or matrix_for(design, sample)


def _learn(design: Design, terms: tuple[Term, ...], sample: Sample) -> FactoredMatrix:
    encoding = design.learn(sample)
    rest = replace(design, terms=tuple(t for t in design.terms if t not in terms), frozen=None)
    others = matrix_for(frozen_like(design, rest, sample), sample)
    is_indicator = np.zeros(len(encoding.term_of_column), bool)
    centres = np.zeros(len(is_indicator))
    for term in terms:
        coder, own = _coder(encoding, term)
        column = encoding.column(term.factors[0], len(sample.rows)).take(sample.present)
        totals = sums_by(coder.codes(column), sample.pick(sample.weights), len(own) + 1)
        is_indicator[own], centres[own] = True, totals[1 : len(own) + 1] / totals.sum()
    scales = np.sqrt(centres * (1 - centres))
    scales[scales == 0] = np.inf
    centres[~is_indicator], scales[~is_indicator] = others.centres, others.scales
    fields = vars(replace(others, encoding=encoding, centres=centres, scales=scales))
    found = FactoredMatrix(**fields, others=others, terms=terms, is_indicator=is_indicator)
    found = found._beside(others, design.inputs)
    return replace(found, training=sample.pick(found.values))


def _coder(encoding: Encoding, term: Term) -> tuple[Levels, Ints]:
    """A lone category's levels, and its columns."""
    design = encoding.design
    index = [each.key for each in design.terms].index(term.key)
    coder = encoding.coders[[each.key for each in design.factors].index(term.factors[0].key)]
    assert isinstance(coder, Levels)
    return coder, np.flatnonzero(encoding.term_of_column == index)
