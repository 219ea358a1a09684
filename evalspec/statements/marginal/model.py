"""A final model as something to question: what it predicts, and how surely."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evalspec.arrays import Floats
from evalspec.learners.fit import Fit
from evalspec.learners.prediction import NewRows
from evalspec.plan.candidates import Candidates, Entry
from evalspec.statements.final import Final, Finalist
from evalspec.statements.marginal.delta import DeltaMethod
from evalspec.statements.marginal.levels import LevelDelta, SlopeDelta
from evalspec.statements.marginal.predictors import FittedRows
from evalspec.statements.standard_errors import requested_errors
from evalspec.workers import Workers

_CELLS = 2**20  # Rows × columns that are predicted at once.
_LEAST_ROWS = 256
_FEW_COLUMNS = 16  # With fewer, the arrays beside them take most of the memory.


@dataclass(frozen=True, eq=False)
class Questioned:
    final: Final
    delta: DeltaMethod | None
    why_no_errors: str | None  # For a sentence, after "because".
    at: float | None = None  # The time that a row of a survival model is to outlast.

    @classmethod
    def of(
        cls,
        final: Final,
        workers: Workers | None = None,
        at: float | None = None,
        in_part: bool = False,
    ) -> "Questioned":
        """On the scale of its response as written, whatever that of its rivals.

        With `in_part` it has a `delta` for sums even if some coefficients have no error.
        """
        final = _as_written(final)
        if at is not None:
            return cls(final, None, "the error of the baseline hazard is not estimated", at)
        if final.finalist.entry.recipe.procedure:
            return cls(final, None, "they would ignore the selection or shrinkage")
        fit, uncertainty = final.fit, final.uncertainty(workers)
        if final.well_conditioned is not final:
            return cls.of(final.well_conditioned, workers, in_part=in_part)
        inference, has_levels = fit.inference, bool(uncertainty and uncertainty.levels)
        is_within = bool(fit.listed_levels) and not has_levels and not fit.is_perfect  # Groups.
        is_known = np.isfinite(uncertainty.every[0] if uncertainty else [])
        has_gaps = is_within or not is_known.all()
        is_in_time = has_levels and fit.sample.rows.times is not None
        if fit.separated or (has_gaps and (is_in_time or not (in_part and is_known.any()))):
            return cls(final, None, "some coefficients have no standard error")
        if inference is None or uncertainty is None:
            return cls(final, None, "this model has no standard errors")
        if not fit.listed_levels:
            return cls(final, DeltaMethod(inference, uncertainty), None)
        if is_within:
            step = fit.statistics().get("sigma", 1.0)
            return cls(final, SlopeDelta(inference, uncertainty, step), None)
        if is_in_time:  # Serial correlation does not come from `moves`.
            return cls.of(final.in_full, workers, in_part=in_part)
        requested = requested_errors(final.finalist.candidates.setting)
        return cls(final, LevelDelta.of(inference, fit.sample, uncertainty, requested), None)

    @property
    def fit(self) -> Fit:
        return self.final.fit

    @property
    def entry(self) -> Entry:
        return self.final.finalist.entry

    @property
    def candidates(self) -> Candidates:
        return self.final.finalist.candidates

    @cached_property
    def rows(self) -> FittedRows:
        return FittedRows(self.fit, self.candidates.frame)

    @property
    def classes(self) -> tuple[str, ...]:
        """Those that each have a column of predictions: none, unless there are more than two."""
        return self.fit.target.classes if self.fit.target.width > 1 else ()

    @property
    def is_chance(self) -> bool:
        return self.fit.target.family.has_classes or self.at is not None

    @property
    def quantity(self) -> str:
        """What it predicts, for a sentence. Backticks mark names."""
        family, outcome = self.fit.target.family, self.entry.outcome
        if self.at is not None:
            return f"chance of lasting beyond {self.at:g}"
        if outcome.is_censored:
            return "relative risk"
        if len(outcome.classes) == 2:
            if outcome.classes[1] in ("true", "1"):
                return f"chance of `{outcome.response}`"
            return f"chance that `{outcome.response}` is `{outcome.classes[1]}`"
        if family.has_classes:
            event = "each class of" if self.classes else "a success in"
            return f"chance of {event} `{outcome.response}`"
        if family.quantile is not None:
            which = "median" if family.quantile == 0.5 else f"{family.quantile:g} quantile"
            return f"{which} of `{outcome.response}`"
        return f"`{outcome.response}`"

    @property
    def rows_at_once(self) -> int:
        width = max(self.entry.width, self.delta.width if self.delta else 1)
        if unbuilt := sum(map(len, self.fit.listed_levels.values())):
            width = max(_FEW_COLUMNS, width - unbuilt)
        return max(_LEAST_ROWS, _CELLS // (width * max(1, len(self.classes))))

    def altered_at_once(self, changed: frozenset[str]) -> int:
        """How many of its own rows to predict together, with other values for these keys."""
        columns = self.fit.columns_rebuilt(changed)
        width = max(_FEW_COLUMNS, columns or 0) * max(1, len(self.classes))
        return max(self.rows_at_once, _CELLS // width if columns else 0)

    def predict(self, rows: NewRows) -> Floats:
        chances = None if self.at is None else self.fit.survival(rows, self.at)
        return self.fit.predict(rows).centre if chances is None else chances


def _as_written(final: Final) -> Final:
    candidates, entry = final.finalist.candidates, final.finalist.entry
    target = entry.response.target
    if target.transform is None:
        return final
    response = replace(entry.response, target=replace(target, observed=target.y, transform=None))
    candidates = replace(candidates, scale=response.factor)
    return replace(
        final, finalist=Finalist(candidates, replace(entry, response=response)), rivals=()
    )
