"""Levels that lack some outcome, and whose effects therefore have no limit."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from evalspec.arrays import Bools, Floats, Ints, sums_by
from evalspec.design.levels import Levels
from evalspec.design.matrix import Matrix
from evalspec.resampling.samples import Sample
from evalspec.solvers.distribution import Distribution


def needed_outcomes(y: Floats, family: Distribution) -> list[Bools]:
    """The kinds of row of which a level needs one each."""
    if family.predictors > 1:
        return [y == each for each in range(family.predictors + 1)]
    return [y > 0, y < 1] if family.response == "binary" else [y > 0]


def sparse_levels(
    matrix: Matrix, columns: Ints, sample: Sample, outcomes: Sequence[Bools]
) -> Iterator[tuple[str, Levels, Bools]]:
    """For each main effect of a category among the `columns`: its label, levels, and which lack.

    The `outcomes` are of the rows that are present in the sample.
    """
    encoding = matrix.encoding
    coders = dict(zip(encoding.design.factors, encoding.coders, strict=True))
    for index, term in enumerate(encoding.design.terms):
        is_main = len(term.factors) == 1 and index in encoding.term_of_column[columns]
        if is_main and isinstance(coder := coders[term.factors[0]], Levels):
            codes = sample.pick(coder.codes(encoding.column(term.factors[0], len(sample.rows))))
            counts = [sums_by(codes, each.astype(float), len(coder.shares)) for each in outcomes]
            is_present = np.bincount(codes, minlength=len(coder.shares)) > 0
            yield term.label, coder, is_present & ~np.all(counts, axis=0)


def sparse_names(sparse: Iterable[tuple[str, Levels, Bools]]) -> Iterator[str]:
    """A reference level is among them, though it has no coefficient to show it."""
    for label, levels, is_sparse in sparse:
        yield from (f"{label}[{levels.seen.spell(each)}]" for each in levels.seen.values[is_sparse])


def averaging_the_rest(matrix: Matrix, sparse: Iterable[tuple[str, Levels, Bools]]) -> Matrix:
    """An unseen level gets the average of the finite effects, where there are any."""
    encoding, changed = matrix.encoding, {}
    if matrix.values.shape[1] < len(encoding.names):  # A search's step predicts only its own rows.
        return matrix
    for _, coder, is_sparse in sparse:
        if is_sparse.any() and (shares := coder.shares * ~is_sparse).any():
            changed[id(coder)] = replace(coder, shares=shares / shares.sum())
    if not changed:
        return matrix
    coders = tuple(changed.get(id(each), each) for each in encoding.coders)
    found = replace(matrix, encoding=replace(encoding, coders=coders))
    return found.on(encoding.design.inputs, len(found.values)) if found.unseen.any() else found
