"""Finds rows that repeat whole, as a bad join or a file appended twice leaves them.

A model that has trained on one copy has seen the answer to the other.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from evalspec.arrays import Floats, Ints, numbered
from evalspec.column import Column
from evalspec.errors import EvalspecError, counted
from evalspec.expressions.evaluate import renumber
from evalspec.plan.rows.frame import ModelFrame, in_order_of_appearance
from evalspec.results.common import Note
from evalspec.tables import Table

_GLANCE = 1000  # Rows, which are enough to show that a column has few values.
_MANY_VALUES = 100  # A column is continuous with so many, or with one for every other distinct row.
_FEWEST_VALUES = 8
_BY_CHANCE = 0.05  # The share of the repeats that chance may account for.


def with_repeats(frame: ModelFrame, used: Iterable[Column]) -> ModelFrame:
    """The frame, with its repeats marked. A group or a time already keeps them together."""
    structure, table = frame.view.structure, frame.view.dataset.table
    if table is None or structure.group or structure.time or structure.frequency:
        return frame
    others = (column.values[frame.rows.numbers] for _, column in _readable(table))
    if (firsts := _first_copies(list(used), others)) is None:
        return frame
    repeats = in_order_of_appearance(firsts.astype(float))
    example = int((firsts != np.arange(len(firsts))).argmax())
    message = (
        f"The table has {counted(len(repeats) - 1 - repeats.max(), 'exact copy', 'exact copies')} "
        f"of other rows: {frame.locate(example)} repeats {frame.locate(firsts[example])}. Copies "
        "stay on one side of every split, but a fit counts each as a row. If they are a mistake, "
        "remove them."
    )
    notes = (*frame.notes, Note("rows-repeated", message))
    return replace(frame, rows=replace(frame.rows, repeats=repeats), notes=notes)


def count_shared(
    tested: ModelFrame, trained: ModelFrame, used: Iterable[tuple[Column, Column]]
) -> int:
    """How many tested rows are training rows too. `used` has each column in both, in that order."""
    table, home = tested.view.dataset.table, trained.view.dataset.table
    if table is None or home is None:
        return 0
    if table is home:
        return int(np.isin(tested.rows.numbers, trained.rows.numbers).sum())

    def others() -> Iterator[Floats]:
        for name, column in _readable(home):
            with suppress(EvalspecError):
                if name in table.names:
                    own = table.column(name).take(tested.rows.numbers)
                    yield _end_to_end(own, column.take(trained.rows.numbers)).values

    firsts = _first_copies([_end_to_end(*pair) for pair in used], others())
    return 0 if firsts is None else int((firsts[len(trained.rows) :] < len(trained.rows)).sum())


def _end_to_end(tested: Column, trained: Column) -> Column:
    values = renumber(tested, trained.levels) if tested.kind == "text" else tested.values
    return replace(trained, values=np.concatenate([trained.values, values]))


def _readable(table: Table) -> Iterator[tuple[str, Column]]:
    for name in table.names:
        with suppress(EvalspecError):
            if name not in table.row_labels:
                yield name, table.column(name)


def _first_copies(used: Sequence[Column], others: Iterable[Floats]) -> Ints | None:
    """The position of each row's first copy; None if none repeats, or if chance explains it.

    Most tables are cleared by one sort of one column, and `others` are then never read.
    """
    numbers = [each.values for each in used if each.kind == "number"]
    if not numbers:
        return None
    n, finest = len(numbers[0]), max(numbers[:50], key=_glance)
    if _glance(finest) < _FEWEST_VALUES or not _has_ties(finest):
        return None
    hashes = np.zeros(n, dtype=np.uint64)
    seen: list[Floats] = []
    for columns in ([each.values for each in used], others):
        for values in columns:
            hashes = _mixed(hashes, values)
            seen.append(values)
            # Each check is a sort, so they come ever more rarely.
            if len(seen) > 1 and len(seen).bit_count() == 1 and not _has_ties(hashes):
                return None
        if not _has_ties(hashes):
            return None
    _, firsts, sets = np.unique(hashes, return_index=True, return_inverse=True)
    return firsts[sets] if _is_beyond_chance(finest, seen, firsts) else None


def _glance(values: Floats) -> int:
    return len(np.unique(values[:: max(1, len(values) // _GLANCE)]))


def _has_ties(values: np.ndarray) -> bool:
    ordered = np.sort(values)
    return bool((ordered[1:] == ordered[:-1]).any() or ordered[-1] != ordered[-1])


def _mixed(hashes: np.ndarray, values: Floats) -> np.ndarray:
    """A step of splitmix64. Two of 10 million rows collide once in 300,000 tables."""
    bits = np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)
    mixed = hashes ^ bits
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    return mixed ^ (mixed >> np.uint64(31))


def _is_beyond_chance(finest: Floats, columns: Sequence[Floats], distinct: Ints) -> bool:
    """Whether independent columns with these values would repeat far less often."""
    count = len(distinct)
    if len(np.unique(finest[distinct])) < max(_FEWEST_VALUES, min(_MANY_VALUES, count / 2)):
        return False
    pairs = expected = count * (count - 1) / 2
    # A column that is there twice, or beside its logarithm, is no further evidence.
    ties = set()
    for values in columns:
        sizes = np.bincount(numbered(np.nan_to_num(values[distinct], nan=np.pi))[1])
        ties.add((len(sizes), float(sizes @ (sizes - 1.0)) / 2))
    varying = [tied for values, tied in ties if values > 1]
    for tied in varying:
        expected *= tied / pairs
    is_lone = len({each.tobytes() for each in columns if np.ptp(each) != 0}) < 2
    return not is_lone and expected < _BY_CHANCE * (len(finest) - count)
