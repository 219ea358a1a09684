"""Has patsy choose each category's coding and multiply out the columns.

patsy gets term lists and arrays, never formula text, so it evaluates no Python.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import patsy
from patsy.builtins import C

from evalspec.arrays import Floats, Ints
from evalspec.design.terms import Parts, Shape

_KEEP_ALL_ROWS = patsy.NAAction(on_NA="raise", NA_types=[])  # "drop" would copy every array.


class Coding:
    """The columns of terms that are given as positions in `shapes`, in an order of patsy's own."""

    def __init__(self, terms: Sequence[tuple[int, ...]], shapes: Sequence[Shape]) -> None:
        self._shapes: Mapping[int, Shape] = {i: shapes[i] for term in terms for i in term}
        listed = [patsy.Term([patsy.LookupFactor(str(index)) for index in term]) for term in terms]
        examples = {str(index): _example(shape) for index, shape in self._shapes.items()}
        (self._info,) = patsy.design_matrix_builders(
            [listed], lambda: iter([examples]), 0, _KEEP_ALL_ROWS
        )
        self._terms = dict(zip(terms, listed, strict=True))

    def columns(self, term: tuple[int, ...]) -> list[Parts]:
        pieces = self._info.term_codings[self._terms[term]]
        return [parts for piece in pieces for parts in _parts(piece, self._shapes)]

    def place(self, term: tuple[int, ...]) -> slice:
        """Where the term's columns stand in what `build` gives."""
        return self._info.term_slices[self._terms[term]]

    def build(self, factors: Sequence[Floats | Ints]) -> Floats:
        data = {str(i): _for_patsy(factors[i], shape) for i, shape in self._shapes.items()}
        return np.asarray(patsy.build_design_matrices([self._info], data, _KEEP_ALL_ROWS)[0])


def _parts(piece: Any, shapes: Mapping[int, Shape]) -> list[Parts]:
    choices = []
    for factor in piece.factors:
        index = int(factor.name())
        width = shapes[index].width
        contrast = piece.contrast_matrices.get(factor)
        first = 0 if contrast is None else width - contrast.matrix.shape[1]
        choices.append([(index, part) for part in range(first, width)])
    # As in R, the leftmost factor varies fastest.
    return [parts[::-1] for parts in product(*choices[::-1])]


def _for_patsy(values: Floats | Ints, shape: Shape) -> Any:
    if not shape.is_category:
        return values
    levels = shape.width + (shape.shares is not None)
    return pd.Categorical.from_codes(values, dtype=_levels(levels), validate=False)


@lru_cache(maxsize=128)
def _levels(count: int) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(range(count))


def _example(shape: Shape) -> Any:
    if not shape.is_category:
        return np.zeros((1, shape.width))
    contrast = _Treatment(shape)
    return C([0], contrast, levels=range(len(contrast.full)))


class _Treatment:
    """Treatment coding, in which one more level stands for the training rows' average."""

    def __init__(self, shape: Shape) -> None:
        self.full = np.vstack([np.eye(shape.width), *([shape.shares] if shape.shares else [])])

    def code_with_intercept(self, levels: Sequence[int]) -> Any:
        return self._coding(0)

    def code_without_intercept(self, levels: Sequence[int]) -> Any:
        return self._coding(1)

    def _coding(self, first: int) -> Any:
        suffixes = [f"[{level}]" for level in range(first, self.full.shape[1])]
        return patsy.ContrastMatrix(self.full[:, first:], suffixes)
