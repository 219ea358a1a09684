"""The columns of a design, in the order of its terms, as patsy lays them out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from evalspec.arrays import Floats, Ints, blocks
from evalspec.design.terms import Parts, Shape
from evalspec.spreading import PASS, in_parts

if TYPE_CHECKING:
    from evalspec.design.coding import Coding

_BLOCK_CELLS = 2**17  # patsy and the bases are quick only within the CPU's cache.


@dataclass(frozen=True)
class Layout:
    columns: tuple[Parts, ...]  # The intercept has no parts.
    term_of_column: Ints  # -1 for the intercept.
    _bare: dict[int, slice]  # The columns of numbers that interact with nothing, by factor.
    _coding: Coding
    _coded: Ints  # All the other columns, which patsy builds.

    def build(self, factors: Callable[[slice], Sequence[Floats | Ints]], n: int) -> Floats:
        """For some rows, `factors` gives each number as a 2-D array, and each category as codes."""
        matrix = np.empty((n, len(self.columns)), order="F")
        matrix[:, self.term_of_column < 0] = 1
        has_coded = (self.term_of_column[self._coded] >= 0).any()
        every = blocks(n, step := max(2048, _BLOCK_CELLS // max(8, len(self._coded))))

        def fill(some: slice) -> None:
            for rows in every[some]:
                own = factors(rows)
                for index, place in self._bare.items():
                    matrix[rows, place] = own[index]
                if has_coded:
                    matrix[rows, self._coded] = self._coding.build(own)

        in_parts(fill, len(every), PASS * step * len(self.columns))
        return matrix


@lru_cache(maxsize=128)
def lay_out(
    intercept: bool,
    terms: tuple[tuple[int, ...], ...],
    shapes: tuple[Shape, ...],
    skipped: frozenset[tuple[int, ...]] = frozenset(),
) -> Layout:
    """The columns of terms that are given as positions in `shapes`, but for any `skipped`."""
    # patsy brings pandas, which a spec with no model need not wait for.
    from evalspec.design.coding import Coding

    uses = Counter(index for term in terms for index in term)
    alone = (term[0] for term in terms if len(term) == 1 and uses[term[0]] == 1)
    numbers = frozenset(index for index in alone if not shapes[index].is_category)
    coding = Coding([()] * intercept + list(terms), shapes, numbers, skipped)

    places, terms = coding.places, tuple(term for term in terms if term not in skipped)
    widths = np.array([place.stop - place.start for place in places], np.intp)
    owners = np.repeat(np.arange(-intercept, len(terms)), widths)
    pairs = zip(terms, places[intercept:], strict=True)
    bare = {term[0]: place for term, place in pairs if term[0] in numbers}
    is_coded = np.array([True] * intercept + [term[0] not in numbers for term in terms], bool)
    coded = np.flatnonzero(np.repeat(is_coded, widths))
    return Layout(coding.columns, owners, bare, coding, coded)
