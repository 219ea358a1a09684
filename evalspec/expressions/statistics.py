"""Expressions of summaries, computed for a whole batch of samples at once."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce

import numpy as np

from evalspec.arrays import Bools, Floats, blocks
from evalspec.column import Column
from evalspec.expressions import tree
from evalspec.expressions.evaluate import Values, evaluate
from evalspec.expressions.summaries import MODE, SUMMARIES, CountsAt, Reduction

_CACHED_CELLS = 2**16


class Statistics:
    """`exprs`, each one number of a sample of `n` rows, whose `inputs` hold no infinity.

    A summary of plain columns needs only totals of `features`. One that has another inside it,
    as `mean(x where x > median(x))` has, is *nested*: its rows' values differ between samples.
    """

    def __init__(self, exprs: Sequence[tree.Expr], inputs: Values, n: int) -> None:
        self.exprs, self.inputs, self.n = exprs, inputs, n
        self.nested: list[tree.Summary] = []
        self._plain: list[tuple[tree.Summary, Reduction, list[int]]] = []
        places: dict[bytes, int] = {}  # Summaries of one column have most features in common.
        for summary in tree.summaries_in(exprs):
            if any(part.learns for part in summary.parts):
                self.nested.append(summary)
                continue
            used, columns = self.arguments(summary, inputs)
            reduction = SUMMARIES.get(summary.name, MODE).reduction(used, *columns, *_p(summary))
            own = [places.setdefault(each.tobytes(), len(places)) for each in reduction.features]
            self._plain.append((summary, reduction, own))
        self.features = [np.frombuffer(each) for each in places]

    def arguments(self, summary: tree.Summary, known: Values) -> tuple[Bools, list[Floats]]:
        """Which rows the summary takes, and its columns, with zero for what is missing."""
        parts = [evaluate(part, known).values for part in summary.parts]
        parts = [np.broadcast_to(part, (*part.shape[:-1], self.n)) for part in parts]
        columns = parts[: len(summary.arguments)]
        used = parts[-1] == 1 if summary.filtered else np.ones(self.n, dtype=bool)
        if any(absent.any() for absent in map(np.isnan, columns)):
            used = used & ~reduce(np.logical_or, map(np.isnan, columns))
            columns = [np.where(np.isnan(column), 0, column) for column in columns]
        return used, columns

    def series(self) -> Iterator[Floats]:
        """The plain summaries' columns and their products, centred; NaN on rows left out."""
        seen = set()
        for summary, reduction, places in self._plain:
            used, columns = self.arguments(summary, self.inputs)
            # The first feature only counts the rows, unless it is the only one.
            own = list(zip(places, reduction.features, strict=True))[len(places) > 1 :]
            if SUMMARIES.get(summary.name, MODE).sorts:
                own = [(own[0][0], columns[0])]
            for place, values in own:
                if place not in seen and used.any():
                    seen.add(place)
                    yield np.where(used, values - values[used].mean(), np.nan)

    def compute(
        self, totals: Floats, counts_at: CountsAt, counts: Callable[[slice], Floats]
    ) -> Floats:
        """Samples × expressions, with NaN where one is undefined.

        `totals` is samples × features, and `counts` gives all the rows' counts in some samples.
        """
        with np.errstate(all="ignore"):
            found = {
                summary: reduction.finish([totals[:, place] for place in places], counts_at)
                for summary, reduction, places in self._plain
            }
            step = max(1, _CACHED_CELLS // self.n)
            parts = blocks(len(totals), step)
            if self.nested:
                pieces = [self._nested(found, part, counts(part)) for part in parts]
                found |= {each: np.concatenate([p[each] for p in pieces]) for each in self.nested}
        known = self._known(found)
        values = np.empty((len(totals), len(self.exprs)))
        for index, expr in enumerate(self.exprs):
            values[:, index, None] = evaluate(expr, known).values
        return np.where(np.isfinite(values), values, np.nan)

    def _nested(
        self, plain: dict[tree.Summary, Floats], part: slice, counts: Floats
    ) -> dict[tree.Summary, Floats]:
        found = {summary: values[part] for summary, values in plain.items()}
        for summary in self.nested:
            known = self._known(found)
            used, columns = self.arguments(summary, known)
            own = counts * used
            fails = np.zeros(len(counts), dtype=bool)
            if summary.filtered:
                fails |= _reaches_infinity(counts, evaluate(summary.parts[-1], known).values)
            for index, column in enumerate(columns):
                if np.isinf(column).any():
                    fails |= _reaches_infinity(own, column)
                    columns[index] = np.where(np.isinf(column), 0, column)
            values = SUMMARIES.get(summary.name, MODE).compute(own, *columns, *_p(summary))
            found[summary] = np.where(fails, np.nan, values)
        return found

    def _known(self, found: dict[tree.Summary, Floats]) -> Values:
        """An undefined summary is infinite, as everywhere in expressions, and so spreads."""
        known = dict(self.inputs)
        for summary, values in found.items():
            levels = evaluate(summary.parts[0], known).levels if summary.kind == "text" else ()
            values = np.where(np.isnan(values), np.inf, values)
            known[summary.key] = Column(summary.kind, values[:, None], levels)
        return known


def _reaches_infinity(counts: Floats, values: Floats) -> Bools:
    return np.logical_or.reduce(np.isinf(values) & (counts > 0), axis=1)


def _p(summary: tree.Summary) -> list[float]:
    return [] if summary.parameter is None else [summary.parameter]
