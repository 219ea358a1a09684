"""How a matrix moves when a few of its inputs change, found without building its other columns."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evalspec.arrays import Floats, Ints, numbered, sums_by, take_rows
from evalspec.design.encoding import Design, Encoding
from evalspec.design.indicators import FactoredMatrix
from evalspec.design.matrix import Matrix
from evalspec.expressions import tree
from evalspec.expressions.evaluate import Values
from evalspec.factored import built, selected


@dataclass(frozen=True, eq=False)
class Moved:
    """Stands for the `values` of some of a matrix's rows, in which a few columns have changed."""

    matrix: Matrix
    positions: Ints
    columns: Ints
    moves: Floats  # Rows × those columns: the new less the old.

    @property
    def nbytes(self) -> int:
        return self.moves.nbytes

    def __matmul__(self, slopes: Floats) -> Floats:
        matrix, key = self.matrix, (self.matrix, slopes.shape, slopes.tobytes())
        unmoved = matrix.sample.cache.get(key, lambda: slopes.T @ matrix.values.T)
        found = unmoved.take(self.positions, axis=-1)
        found += slopes[self.columns].T @ self.moves.T
        return found.T

    def run_sums(self, pulls: Floats, runs: list[slice]) -> Floats:
        # The runs are copies of the same rows, so their own columns are read once for all.
        (own, places), x = numbered(self.positions), self.matrix.values
        if len(own) < len(x):
            x = self.matrix.sample.cache.get(
                (self.matrix, own.tobytes()), lambda: take_rows(x, own)
            )
        by_row = [sums_by(places[run], each[run], len(own)) for run in runs for each in pulls.T]
        sums = (np.array(by_row) @ x).reshape(len(runs), pulls.shape[1], -1)
        sums[..., self.columns] += run_sums(self.moves, pulls, runs)
        return sums


def run_sums(values: Any, pulls: Floats, runs: list[slice]) -> Floats:
    """Runs × kinds × columns: each run's rows of `values`, added with each kind of `pulls`."""
    if isinstance(values, Moved):
        return values.run_sums(pulls, runs)
    return np.array([(values[run].T @ pulls[run]).T for run in runs])


def moved(
    matrix: Matrix, positions: Ints, changed: frozenset[str], inputs: Values
) -> Matrix | None:
    """On its rows at `positions`, whose `inputs` differ only by the values with these keys.

    Its values are `Moved`. None where some terms alone would be coded otherwise, or save little.
    """
    if (found := touched(matrix, changed)) is None:
        return None
    columns, own = found
    new = own.on(inputs, len(positions))
    for index, column in enumerate(columns):
        old = built(selected(matrix.values, slice(column, column + 1)))
        new.values[:, index] -= old[:, 0].take(positions)
    values: Any = Moved(matrix, positions, columns, new.values)
    unseen = new.unseen | matrix.unseen[positions]
    return replace(matrix, values=values, offset=new.offset, unseen=unseen)


def columns_touched(changed: frozenset[str], *matrices: Matrix) -> int | None:
    """How many columns `moved` builds for these matrices. None if it cannot serve them all."""
    found = [touched(each, changed) for each in matrices]
    return sum(len(each[0]) for each in found if each) if all(found) else None


def touched(matrix: Matrix, changed: frozenset[str]) -> tuple[Ints, Matrix] | None:
    """The columns of the terms that change and of their margins, and how to build just them."""
    return matrix.sample.cache.get((matrix, changed), lambda: _touched(matrix, changed))


def _touched(matrix: Matrix, changed: frozenset[str]) -> tuple[Ints, Matrix] | None:
    encoding, design = matrix.encoding, matrix.encoding.design
    if not design.has_all_margins:
        return None
    made_from = matrix.sample.cache.get((matrix, "made from"), lambda: _made_from(design))
    moving = {key for key, own in made_from.items() if not own.isdisjoint(changed)}
    factors = {
        f.key for t in design.terms if any(f.key in moving for f in t.factors) for f in t.factors
    }
    kept = [at for at, t in enumerate(design.terms) if all(f.key in factors for f in t.factors)]
    columns = np.flatnonzero(np.isin(encoding.term_of_column, [-1, *kept]))
    if 2 * len(columns) > max(2, len(matrix.scales)):
        return None
    if isinstance(matrix, FactoredMatrix) and matrix.is_sparse[columns].any():
        return None
    small = replace(design, terms=tuple(design.terms[at] for at in kept))
    if small.filling:  # Its fills would need every other term.
        return None
    coders = dict(zip((each.key for each in design.factors), encoding.coders, strict=True))
    encoding = Encoding(small, encoding.summaries, tuple(coders[f.key] for f in small.factors))
    rows = matrix.sample, matrix.values, matrix.training, matrix.offset, matrix.unseen
    return columns, Matrix(encoding, *rows, matrix.centres[columns], matrix.scales[columns])


def _made_from(design: Design) -> dict[object, set[str]]:
    return {f.key: {each.key for each in tree.nodes_in([f.value])} for f in design.factors}
