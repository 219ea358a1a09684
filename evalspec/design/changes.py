"""How a matrix moves when a few of its inputs change, found without building its other columns."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evalspec.arrays import Bools, Floats, Ints
from evalspec.design.encoding import Design, Encoding
from evalspec.design.matrix import Matrix
from evalspec.expressions import tree
from evalspec.expressions.evaluate import Values


class Movement(NamedTuple):
    columns: Ints
    values: Floats  # Rows × those columns: the new less the old.
    offset: Floats | None  # The new one, whole.
    unseen: Bools


def moves_of(
    matrix: Matrix, positions: Ints, changed: frozenset[str], inputs: Values
) -> Movement | None:
    """Of its rows at `positions`, whose `inputs` differ only by the values with these keys.

    None where some terms alone would be coded otherwise, or would save little.
    """
    if (found := touched(matrix, changed)) is None:
        return None
    columns, own = found
    new = own.on(inputs, len(positions))
    for index, column in enumerate(columns):
        new.values[:, index] -= matrix.values[:, column].take(positions)
    return Movement(columns, new.values, new.offset, new.unseen | matrix.unseen[positions])


def touched(matrix: Matrix, changed: frozenset[str]) -> tuple[Ints, Matrix] | None:
    """The columns of the terms that change and of their margins, and how to build just them."""
    return matrix.sample.cache.get((matrix, changed), lambda: _touched(matrix, changed))


def _touched(matrix: Matrix, changed: frozenset[str]) -> tuple[Ints, Matrix] | None:
    encoding, design = matrix.encoding, matrix.encoding.design
    if not design.has_all_margins:
        return None
    made_from = matrix.sample.cache.get((matrix, "made from"), lambda: _made_from(design))
    moved = {key for key, own in made_from.items() if not own.isdisjoint(changed)}
    factors = {
        f.key for t in design.terms if any(f.key in moved for f in t.factors) for f in t.factors
    }
    kept = [at for at, t in enumerate(design.terms) if all(f.key in factors for f in t.factors)]
    columns = np.flatnonzero(np.isin(encoding.term_of_column, [-1, *kept]))
    if 2 * len(columns) > len(matrix.scales):
        return None
    small = replace(design, terms=tuple(design.terms[at] for at in kept))
    if small.filling:  # Its fills would need every other term.
        return None
    coders = dict(zip((each.key for each in design.factors), encoding.coders, strict=True))
    encoding = Encoding(small, encoding.summaries, tuple(coders[f.key] for f in small.factors))
    centres, scales = matrix.centres[columns], matrix.scales[columns]
    return columns, replace(matrix, encoding=encoding, centres=centres, scales=scales)


def _made_from(design: Design) -> dict[object, set[str]]:
    return {f.key: {each.key for each in tree.nodes_in([f.value])} for f in design.factors}
