"""Fills gaps with least-squares predictions from the other predictors.

With the mean in its gaps, x cannot carry its effect there, and whatever is correlated with x takes
that effect up. Its prediction from the other predictors leaves their coefficients consistent
(conditional mean imputation). Where several columns have gaps, each is
first filled from the complete ones, and then predicted from all the others as filled.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.design.cells import cells_restated, dense_columns
from evalspec.design.terms import Term
from evalspec.expressions import tree
from evalspec.factored import Factored, column_squares

# With fewer rows for each coefficient, a regression predicts worse than the mean, which then fills.
ROWS_PER_COEFFICIENT = 2
_RIDGE = 1e-10  # For each row. It only picks the shortest solution among collinear columns.


def regressed_in(exprs: Iterable[tree.Expr]) -> list[tree.Summary]:
    """The means that a regression is to replace. Of one `impute` within another, the inner."""
    found = [each for each in tree.summaries_in(exprs) if each.regresses]
    return [each for each in found if not regressed_in(each.parts)]


def complete_terms(terms: Sequence[Term]) -> tuple[Term, ...]:
    """What is left of the terms without the factors that a regression fills."""
    left = (Term(tuple(f for f in t.factors if not regressed_in([f.value]))) for t in terms)
    return tuple({term.key: term for term in left if term.factors}.values())


@dataclass(frozen=True, eq=False)
class Regressions:
    """What a sample teaches of a matrix whose first `complete` columns have no gaps.

    Column 0 is the intercept, and NaN marks a gap.
    """

    complete: int
    centres: Floats
    scales: Floats
    gram: Floats  # Of the standardised columns, as first filled.
    first: dict[int, Floats]  # For each column that has gaps in the sample, its coefficients
    final: dict[int, Floats]  # in each round.

    @classmethod
    def learn(cls, values: Floats, complete: int, counts: Floats) -> "Regressions":
        """`values` holds the sample's own rows."""
        holes, every = _holes(values, complete), np.arange(values.shape[1])
        present = np.full(len(every), counts.sum())
        for j, rows in holes.items():
            present[j] = max(1, present[j] - counts[rows].sum())
        ones = np.ones(len(every))
        centres = counts @ _restated(values, np.zeros(len(every)), ones) / present  # Gaps add 0.
        centres[0] = 0
        squares = column_squares(_restated(values, centres, ones) * np.sqrt(counts)[:, None])
        scales = np.sqrt(squares.clip(min=0) / present)
        scales[scales <= 1e-14 * np.abs(centres)] = np.inf
        values = _restated(values, centres, scales)

        def coefficients(gram: Floats, j: int, predictors: Ints) -> Floats:
            rows = values[holes[j]]
            return _regress(gram - (rows.T * counts[holes[j]]) @ rows, j, predictors)

        gram = (values.T * counts) @ values
        first = {j: coefficients(gram, j, np.delete(every, list(holes))) for j in holes}
        for j, rows in holes.items():
            _column(values, j)[rows] = values[rows] @ first[j]
        gram = (values.T * counts) @ values
        final = {j: coefficients(gram, j, np.delete(every, j)) for j in holes}
        return cls(complete, centres, scales, gram, first, final)

    def first_filled(self, values: Floats) -> tuple[Floats, dict[int, Ints]]:
        """Any rows, standardised and filled from the complete columns; and each column's gaps."""
        holes = _holes(values, self.complete)
        values = _restated(values, self.centres, self.scales)
        # New rows may lack what the sample never did, and other fills may rest on that.
        new = [j for j in holes if j not in self.first]
        first = {j: _regress(self.gram, j, np.arange(self.complete)) for j in new} | self.first
        for j in (each for each in first if each in holes):
            _column(values, j)[holes[j]] = values[holes[j]] @ first[j]
        return values, holes

    def fills(self, values: Floats) -> Floats:
        """For any rows, the columns that may have gaps, with predictions in those."""
        filled = np.zeros((len(values), values.shape[1] - self.complete), order="F")
        gaps = np.unique(
            np.concatenate([np.zeros(0, int), *_holes(values, self.complete).values()])
        )
        values, holes = self.first_filled(values[gaps])
        for j, rows in holes.items():
            others = np.delete(np.arange(values.shape[1]), j)
            slopes = self.final[j] if j in self.final else _regress(self.gram, j, others)
            if np.isfinite(self.scales[j]):
                filled[gaps[rows], j - self.complete] = values[rows] @ slopes * self.scales[j]
        return filled + self.centres[self.complete :]


def _column(values: Floats, j: int) -> Floats:
    """A view of one that may have gaps. Those come last, in the dense part if there are two."""
    return (values.dense if isinstance(values, Factored) else values)[:, j - values.shape[1]]


def _holes(values: Floats, complete: int) -> dict[int, Ints]:
    gaps = ((j, ~np.isfinite(_column(values, j))) for j in range(complete, values.shape[1]))
    return {j: np.flatnonzero(own) for j, own in gaps if own.any()}


def _restated(values: Floats, centres: Floats, scales: Floats) -> Any:
    """A standardised copy, with zeros in the gaps."""
    if not isinstance(values, Factored):
        restated = values - centres
        restated[~np.isfinite(restated)] = 0
        return np.divide(restated, scales, out=restated)
    own = dense_columns(values)
    dense = _restated(values.dense, centres[own], scales[own])
    return cells_restated(replace(values, dense=dense), centres, scales)


def _regress(gram: Floats, response: int, predictors: Ints) -> Floats:
    """A coefficient for every column: 0 for those that are not predictors."""
    coefficients, n = np.zeros(len(gram)), gram[0, 0]
    if n < ROWS_PER_COEFFICIENT * len(predictors):
        return coefficients
    slopes = predictors[1:]
    means = gram[0] / n
    spread = gram[np.ix_(slopes, slopes)] - n * np.outer(means[slopes], means[slopes])
    crossed = gram[slopes, response] - n * means[slopes] * means[response]
    steadied = spread + _RIDGE * n * np.eye(len(slopes))
    solution = np.linalg.solve(steadied, crossed)
    coefficients[slopes] = solution + np.linalg.solve(steadied, crossed - spread @ solution)
    coefficients[0] = means[response] - means @ coefficients
    return coefficients
