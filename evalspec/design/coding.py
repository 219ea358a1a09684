"""patsy's description of a design: each category's coding, and the columns of each term.

patsy gets term lists and arrays, never formula text, so it evaluates no Python.
"""

from collections import OrderedDict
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
    """The `DesignInfo` of terms that are given as positions in `shapes`, in the order given.

    A `bare` term is a number that interacts with nothing. It leaves patsy no coding to choose and
    nothing to multiply, which matters in a design of thousands.
    """

    def __init__(
        self,
        terms: Sequence[tuple[int, ...]],
        shapes: Sequence[Shape],
        bare: frozenset[int],
        skipped: frozenset[tuple[int, ...]],
    ) -> None:
        """A `skipped` term has its say in how the others are coded, but gets no columns."""
        listed = {term: patsy.Term([patsy.LookupFactor(str(at)) for at in term]) for term in terms}
        coded = [own for term, own in listed.items() if bare.isdisjoint(term)]
        examples = {str(i): _example(shapes[i]) for term in terms for i in term if i not in bare}
        (chosen,) = patsy.design_matrix_builders([coded], lambda: iter([examples]), 0)
        # patsy would put the categories first, and a report keeps the order that was written.
        factors, codings = dict(chosen.factor_infos), {}
        for term, own in listed.items():
            if not bare.isdisjoint(term):
                (factor,), width = own.factors, shapes[term[0]].width
                factors[factor] = patsy.FactorInfo(factor, "numerical", {}, width)
                codings[own] = [patsy.SubtermInfo([factor], {}, width)]
            elif term not in skipped:
                codings[own] = chosen.term_codings[own]
        self._shapes, self._info = shapes, _design_info(factors, codings)
        self._coded = _design_info(factors, {own: codings[own] for own in coded if own in codings})

    @property
    def places(self) -> list[slice]:
        """The columns of each term."""
        return list(self._info.term_slices.values())

    @property
    def columns(self) -> tuple[Parts, ...]:
        pieces = (piece for own in self._info.term_codings.values() for piece in own)
        return tuple(parts for piece in pieces for parts in _parts(piece, self._shapes))

    def build(self, factors: Sequence[Floats | Ints]) -> Floats:
        """The columns of the terms that are not bare."""
        used = (int(each.name()) for each in self._coded.factor_infos)
        data = {str(at): _for_patsy(factors[at], self._shapes[at]) for at in used}
        return np.asarray(patsy.build_design_matrices([self._coded], data, _KEEP_ALL_ROWS)[0])


def named_design(names: Sequence[str], terms: Mapping[tuple[str, ...], int]) -> Any:
    """A `DesignInfo` by which statsmodels can test terms, though it cannot build their columns.

    `terms` has the labels of each term's factors, and how many of the columns are its own.
    """
    listed = {patsy.Term(map(patsy.LookupFactor, term)): width for term, width in terms.items()}
    factors = {f: patsy.FactorInfo(f, "numerical", {}, 1) for term in listed for f in term.factors}
    codings = {term: [patsy.SubtermInfo([], {}, 1)] * width for term, width in listed.items()}
    return patsy.DesignInfo(names, factors, OrderedDict(codings))


def _design_info(factors: dict[Any, Any], codings: dict[Any, list[Any]]) -> Any:
    width = sum(piece.num_columns for pieces in codings.values() for piece in pieces)
    used = {factor: factors[factor] for term in codings for factor in term.factors}
    return patsy.DesignInfo([f"[{each}]" for each in range(width)], used, OrderedDict(codings))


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
