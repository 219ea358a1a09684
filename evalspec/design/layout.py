"""The columns of a design, in the order of its terms."""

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
    _coding: Coding | None  # Of all the other terms.
    _coded: Ints  # The place of each of its columns.

    def build(self, factors: Callable[[slice], Sequence[Floats | Ints]], n: int) -> Floats:
        """For some rows, `factors` gives each number as a 2-D array, and each category as codes."""
        matrix = np.empty((n, len(self.columns)), order="F")
        matrix[:, self.term_of_column < 0] = 1
        every = blocks(n, step := max(2048, _BLOCK_CELLS // max(8, len(self._coded))))

        def fill(some: slice) -> None:
            for rows in every[some]:
                own = factors(rows)
                for index, place in self._bare.items():
                    matrix[rows, place] = own[index]
                if self._coding:
                    matrix[rows, self._coded] = self._coding.build(own)

        in_parts(fill, len(every), PASS * step * len(self.columns))
        return matrix


@lru_cache(maxsize=128)
def lay_out(
    intercept: bool, terms: tuple[tuple[int, ...], ...], shapes: tuple[Shape, ...]
) -> Layout:
    """The columns of terms that are given as positions in `shapes`."""
    uses = Counter(index for term in terms for index in term)
    alone = (term[0] for term in terms if len(term) == 1 and uses[term[0]] == 1)
    numbers = {index for index in alone if not shapes[index].is_category}
    coding = _coding(intercept, [term for term in terms if term[0] not in numbers], shapes)

    columns: list[Parts] = [()] * intercept
    owners = [-1] * intercept
    bare, coded = {}, {0: 0} if intercept else {}
    for position, term in enumerate(terms):
        start = len(columns)
        if coding and term[0] not in numbers:
            columns += coding.columns(term)
            coded |= dict(enumerate(range(start, len(columns)), coding.place(term).start))
        else:
            columns += [((term[0], part),) for part in range(shapes[term[0]].width)]
            bare[term[0]] = slice(start, len(columns))
        owners += [position] * (len(columns) - start)
    places = np.array([coded[each] for each in sorted(coded)], np.intp)
    return Layout(tuple(columns), np.array(owners, np.intp), bare, coding, places)


def _coding(
    intercept: bool, terms: list[tuple[int, ...]], shapes: Sequence[Shape]
) -> Coding | None:
    if not terms:
        return None
    # patsy brings pandas, and the two take longer to import than most specs take to run.
    from evalspec.design.coding import Coding

    return Coding([()] * intercept + terms, shapes)
