"""Has patsy choose each category's coding and multiply out the columns.

patsy gets term lists and arrays, never formula text, so it evaluates no Python.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import patsy
from patsy.builtins import C

from evalspec.arrays import Floats, Ints

# A column is a product with one part from each of some factors: (factor, column or level).
Parts: TypeAlias = tuple[tuple[int, int], ...]

_KEEP_ALL_ROWS = patsy.NAAction(NA_types=[])
_BLOCK_CELLS = 2**17  # patsy writes column by column, which is quick only within the CPU's cache.


class Shape(NamedTuple):
    """A factor, as far as patsy need know it."""

    width: int  # Columns, or levels.
    is_category: bool
    # The share of training rows at each level, where rows of an unseen level must be coded.
    shares: tuple[float, ...] | None = None


@dataclass(frozen=True)
class Layout:
    shapes: tuple[Shape, ...]
    columns: tuple[Parts, ...]  # The intercept has no parts.
    term_of_column: Ints  # -1 for the intercept.
    _info: Any
    _order: Ints  # patsy puts terms in an order of its own.

    def build(self, factors: Sequence[Floats | Ints], n: int) -> Floats:
        """The matrix, from a 2-D array for each numeric factor and codes for each category."""
        matrix = np.ones((n, len(self.columns)))
        step = max(2048, _BLOCK_CELLS // max(1, len(self.columns)))
        for start in range(0, n if factors else 0, step):
            rows = slice(start, start + step)
            data = {
                str(index): _for_patsy(values[rows], shape)
                for index, (values, shape) in enumerate(zip(factors, self.shapes, strict=True))
            }
            (block,) = patsy.build_design_matrices([self._info], data, _KEEP_ALL_ROWS)
            np.take(np.asarray(block), self._order, axis=1, out=matrix[rows], mode="clip")
        return matrix


@lru_cache(maxsize=128)
def lay_out(
    intercept: bool, terms: tuple[tuple[int, ...], ...], shapes: tuple[Shape, ...]
) -> Layout:
    """The columns of terms that are given as positions in `shapes`."""
    lookups = [patsy.LookupFactor(str(index)) for index in range(len(shapes))]
    listed = [patsy.Term([lookups[index] for index in term]) for term in terms]
    listed = [patsy.INTERCEPT] * intercept + listed
    examples = {str(index): _example(shape) for index, shape in enumerate(shapes)}
    (info,) = patsy.design_matrix_builders([listed], lambda: iter([examples]), 0, _KEEP_ALL_ROWS)

    columns: list[Parts] = []
    owners: list[int] = []
    order: list[int] = []
    for position, term in enumerate(listed, start=-intercept):
        own = [parts for piece in info.term_codings[term] for parts in _parts(piece, shapes)]
        columns += own
        owners += [position] * len(own)
        order += range(info.term_slices[term].start, info.term_slices[term].stop)
    return Layout(shapes, tuple(columns), np.array(owners, np.intp), info, np.array(order, np.intp))


def _parts(piece: Any, shapes: Sequence[Shape]) -> list[Parts]:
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
