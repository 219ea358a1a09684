"""A model's forecasts of the times to come, with their intervals."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.column import Column
from evalspec.errors import EvalspecError, counted, listed
from evalspec.learners.prediction import Prediction
from evalspec.learners.table import SPECIALS
from evalspec.resampling.origins import clock_of
from evalspec.results.common import Note, Uncertainty
from evalspec.statements.continuation import intervals
from evalspec.statements.continuation.intervals import Continued
from evalspec.statements.notes import notes_on
from evalspec.statements.predictions import Bounded, PredictedValues

if TYPE_CHECKING:
    import pandas as pd

_RANGES = {"count": (0, np.inf), "positive": (0, np.inf), "binary": (0, 1)}
_OF_MODEL = "the model's own variance at each horizon"
_OF_ERRORS = "the model's errors at each horizon, in forecasts of the later times"
_OF_BOTH = "the model's variance at each horizon, widened where its past forecasts missed by more"


@dataclass(frozen=True)
class Forecasts:
    """A row for each series and each step ahead."""

    series: list[str]  # Empty names where there is no `group`.
    ahead: Ints
    times: Column
    values: PredictedValues
    source: str | None  # Of the intervals, for a sentence; None where there are none.
    notes: tuple[Note, ...]

    def table(self, time: str, group: str | None) -> pd.DataFrame:
        import pandas as pd

        times: Any = self.times.values
        if self.times.kind == "date":
            times = pd.to_datetime((times * 86_400).round(), unit="s")
        elif (times % 1 == 0).all():
            times = times.astype(np.int64)
        index = pd.Index(times, name=time)
        if group:
            index = pd.MultiIndex.from_arrays([self.series, times], names=[group, time])
        return pd.DataFrame({"horizon": self.ahead} | self.values.columns(), index)


def forecasts_of(
    model: Continued, level: float, uncertainty: Callable[[], Uncertainty | None]
) -> Forecasts:
    when, (entry,) = model.future.when, model.candidates.entries
    found, names = model.forecast(model.fit.predict), clock_of(model.fit.sample).names
    means = found.centre
    if (broken := ~np.isfinite(means)).any():
        ahead = counted(int((when.steps - when.origins)[broken.argmax()]), "step")
        message = f"the forecast of `{entry.label[:200]}` {ahead} ahead is not a finite number"
        raise EvalspecError(message, hint="shorten the forecast, or check the values that it takes")
    half, mean_half, source, notes = _halves(model, means, level, uncertainty)
    notes = (*_cautions(model, found), *notes)
    low, high = _RANGES.get(entry.response.target.family.response, (-np.inf, np.inf))
    new, mean = (
        Bounded(means, (means - each).clip(low, high), (means + each).clip(low, high))
        for each in (half, mean_half)
    )
    values = PredictedValues.of(new, mean, entry, model.candidates.frame)
    is_grouped = model.candidates.setting.structure.group is not None
    series = [names[each] if is_grouped else "" for each in when.series.tolist()]
    return Forecasts(series, when.steps - when.origins, model.future.times, values, source, notes)


def _cautions(model: Continued, found: Prediction) -> Iterator[Note]:
    """Of forecasts that are not quite the model's, and of series that have none."""
    if found.unseen is not None and (unseen := int(found.unseen.sum())):
        message = (
            f"{counted(unseen, 'forecast')} had a level that the fitted rows lacked, such as a "
            "new year, and got that category's average effect."
        )
        yield Note("unseen-levels", message)
    short = (each for each in model.fit.remarks() if each.code == "short-series")
    yield from notes_on({"": short}, named=False)
    observed = np.flatnonzero(model.future.history.ends >= 0)
    if len(lost := np.setdiff1d(observed, model.future.when.series)):
        names = listed([f"`{clock_of(model.fit.sample).names[each]}`" for each in lost])
        message = f"There is no forecast for {names}: the model can use no row there."
        yield Note("series-left-out", message)


def _halves(
    model: Continued, means: Floats, level: float, uncertainty: Callable[[], Uncertainty | None]
) -> tuple[Floats, Floats, str | None, tuple[Note, ...]]:
    """Half the width of each interval, for a new value and for the mean; their source; notes."""
    (entry,), none = model.candidates.entries, np.full(len(means), np.nan)
    if entry.response.levels or entry.response.target.family.quantile not in (None, 0.5):
        return none, none, None, ()
    half, mean_half, source = none, none, None
    if (variances := model.fit.forecast_variances(model.future.when)) is not None:
        half, source = intervals.Width(np.sqrt(variances), np.inf).half(level), _OF_MODEL
        if not any(SPECIALS[each.name].picks_form for each in model.fit.design.specials):
            return half, none, source, ()
    elif (
        "least squares" in entry.offers and not entry.recipe.procedure and (errors := uncertainty())
    ):
        mean = intervals.of_mean(model, means, errors)
        mean_half = mean.half(level)
        if model.fit.sample.rows.weights is None and len(model.by_series(means)) == 1:
            half, source = intervals.of_regression(model, means, mean).half(level), _OF_MODEL
    if (past := intervals.of_past_errors(model)) is None:
        message = "There are too few times to learn how far this model's forecasts miss."
        return half, mean_half, source, (Note("few-origins", message),)
    (width, reach), horizon = past, model.by_series(means).shape[1]
    if source:
        # The model's interval is a floor under the errors' own, which so need less allowance.
        width = width._replace(df=2 * np.asarray(width.df))
    half = np.fmax(half, width.half(level))
    if model.is_fed:
        half = np.maximum.accumulate(model.by_series(half), axis=1).ravel()
    message = (
        f"The past can test forecasts only up to {counted(reach, 'step')} ahead. Beyond that, "
        "their errors are taken to grow as those of a random walk do."
    )
    notes = (Note("beyond-the-past", message),) * (reach < horizon)
    return half, mean_half, _OF_BOTH if source else _OF_ERRORS, notes
