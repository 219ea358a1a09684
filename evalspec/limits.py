"""The sizes past which evalspec refuses at once, rather than run out of time or memory."""

from dataclasses import dataclass

from evalspec.errors import EvalspecError, Span


class LimitError(EvalspecError):
    """A refusal that no work may delay."""


@dataclass(frozen=True)
class Limit:
    most: int
    what: str
    way_out: str

    def check(
        self, count: float, span: Span | None = None, or_more: bool = False, cause: str = ""
    ) -> None:
        """With `or_more`, counting stopped short of the whole. `cause` ends the message."""
        if count > self.most:
            found = f"{'at least ' * or_more}{int(count):,}" if count < 1e18 else "over 10^18"
            message = f"too many {self.what}: {found}, and the limit is {self.most:,}{cause}"
            raise LimitError(message, span, self.way_out)


SPEC_BYTES = Limit(1_000_000, "bytes in the spec", "split it, or shorten it with `.` or `x1..x50`")
NESTING = Limit(100, "levels of nesting", "name the inner parts with `let`")
DEFINITION_DEPTH = Limit(3_000, "levels in an expression once expanded", "use fewer `let`s for it")
NODES = Limit(1_000_000, "expression nodes once expanded", "use fewer or shorter definitions")
CANDIDATES = Limit(10_000, "candidates", "narrow the ranges, or search with `forward(…)`")
SIDE_BY_SIDE = Limit(
    32, "models to set side by side", "write `compare` to score them, or `choose(…)` around them"
)
SUBGROUPS = Limit(1_000, "values for `per`", "make fewer, as with `per cut(x, [20, 40])`")
REPS = Limit(1_000_000, "reps", "10,000 reps are enough for almost any interval")
ROWS = Limit(10_000_000, "rows", "simulate a smaller table")
FREQUENCY = Limit(
    10_000_000,
    "rows that the frequencies stand for",
    "for two classes, write `cbind(successes, failures)`; `weights` give the same estimates",
)
DESIGN_COLUMNS = Limit(20_000, "design columns", "use fewer terms, interactions or levels")
NEW_COLUMNS = Limit(20_000, "columns in one `let`", "narrow the range")
CELLS = Limit(500_000_000, "cells (rows × columns)", "use fewer columns, or fewer rows")
FITS = Limit(100_000_000, "fits in one statement", "use fewer candidates, folds or repeats")
REPLICATES = Limit(100_000_000, "draws (reps × statistics)", "use fewer reps or statistics")
HORIZON = Limit(5_000, "times to forecast", "forecast fewer")
FORECASTS = Limit(2_000_000, "forecasts (series × times)", "forecast fewer times, or fewer series")
PREDICTIONS = Limit(1_000_000, "combinations of values", "list fewer, or give a table")
TIMELINE = Limit(200_000_000, "series × times", "use fewer series, or a coarser time")
SUBSET_TERMS = Limit(50, "`best_subset` terms", "use `forward`, or screen with `top(…, 30)` first")
# `best_subset` may have more terms than that, where their subsets are no more than this.
SUBSETS = 10_000_000
SUBSET_FITS = 70_000  # Of a search that is not least squares,
SUBSET_ROWS = 700_000_000  # and the rows of all those fits together.
MISTAKES = 50  # One run stops looking after so many.


def subset_fits(rows: int) -> Limit:
    """However many the rows, ten terms may be searched."""
    most = min(SUBSET_FITS, max(2**10, SUBSET_ROWS // rows))
    what = f"models for `best_subset` to fit to {rows:,} rows, by an estimate"
    terms = min(15, most.bit_length() - 1)
    return Limit(most, what, f"use `stepwise` or `lasso`, or screen with `top(…, {terms})` first")
