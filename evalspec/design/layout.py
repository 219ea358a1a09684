"""Has patsy choose each category's coding and multiply out the columns.

patsy gets term lists and arrays, never formula text, so it evaluates no Python.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import patsy
from patsy.builtins import C

from evalspec.arrays import Floats, Ints, blocks

# A column is a product with one part from each of some factors: (factor, column or level).
Parts: TypeAlias = tuple[tuple[int, int], ...]

_KEEP_ALL_ROWS = patsy.NAAction(on_NA="raise", NA_types=[])  # "drop" would copy every array.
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
    _bare: tuple[int, ...]  # Numbers that interact with nothing, and so need no coding.

    def build(self, factors: Callable[[slice], Sequence[Floats | Ints]], n: int) -> Floats:
        """For some rows, `factors` gives each number as a 2-D array, and each category as codes."""
        if not self.shapes:
            return np.ones((n, len(self.columns)))
        matrix = np.empty((n, len(self.columns)))
        step = max(2048, _BLOCK_CELLS // max(1, len(self.columns)))
        for rows in blocks(n, step):
            matrix[rows] = self._block(factors(rows))
        return matrix

    def _block(self, factors: Sequence[Floats | Ints]) -> Floats:
        bare = set(self._bare)
        data = {
            str(index): _for_patsy(values, shape)
            for index, (values, shape) in enumerate(zip(factors, self.shapes, strict=True))
            if index not in bare
        }
        if data:
            block = np.asarray(patsy.build_design_matrices([self._info], data, _KEEP_ALL_ROWS)[0])
        else:
            block = np.ones((len(factors[0]), 1))  # The intercept, if there is one.
        if not bare and (np.diff(self._order) > 0).all():
            return block
        parts: list[Any] = [*(factors[index].T for index in self._bare), block.T]
        return np.concatenate(parts)[self._order].T


@lru_cache(maxsize=128)
def lay_out(
    intercept: bool, terms: tuple[tuple[int, ...], ...], shapes: tuple[Shape, ...]
) -> Layout:
    """The columns of terms that are given as positions in `shapes`."""
    uses = Counter(index for term in terms for index in term)
    alone = (term[0] for term in terms if len(term) == 1 and uses[term[0]] == 1)
    bare, spared = {}, 0
    for index in (index for index in alone if not shapes[index].is_category):
        bare[index], spared = spared, spared + shapes[index].width
    every = [()] * intercept + list(terms)
    listed = {
        term: patsy.Term([patsy.LookupFactor(str(index)) for index in term])
        for term in every
        if not (term and term[0] in bare)
    }
    examples = {str(index): _example(shapes[index]) for index in uses if index not in bare}
    (info,) = patsy.design_matrix_builders(
        [list(listed.values())], lambda: iter([examples]), 0, _KEEP_ALL_ROWS
    )

    columns: list[Parts] = []
    owners: list[int] = []
    order: list[int] = []
    for position, term in enumerate(every, start=-intercept):
        if term in listed:
            codings, place = info.term_codings[listed[term]], info.term_slices[listed[term]]
            columns += [parts for piece in codings for parts in _parts(piece, shapes)]
            order += range(spared + place.start, spared + place.stop)
        else:
            parts = range(shapes[term[0]].width)
            columns += [((term[0], part),) for part in parts]
            order += [bare[term[0]] + part for part in parts]
        owners += [position] * (len(columns) - len(owners))
    owned, ordered = np.array(owners, np.intp), np.array(order, np.intp)
    return Layout(shapes, tuple(columns), owned, info, ordered, tuple(bare))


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
