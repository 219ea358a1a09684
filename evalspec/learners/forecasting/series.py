"""A model that reads its series in order. Under `group`, each series has one of its own."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.design.encoding import Design
from evalspec.design.matrix import Matrix, matrix_for
from evalspec.errors import EvalspecError, FitError
from evalspec.learners.family import AnyTarget
from evalspec.learners.fit import Account, Coefficients, Fit, Likelihood, Remark
from evalspec.learners.inference import Inference
from evalspec.learners.learner import Learner
from evalspec.learners.prediction import NewRows, Prediction, When
from evalspec.resampling.origins import clock_of
from evalspec.resampling.samples import RowSets, Sample
from evalspec.results.common import Residuals

# statsmodels takes a twentieth of a second or more for each, and only confirms the kernel's peak.
_MOST_FINISHED = 25
_ORIGINS_AT_ONCE = 8


class SeriesModel(ABC):
    """Fitted to one series: a value for each step from its first, and NaN in a gap.

    The `y` that its methods take start at that same step, and may run on past those it learned
    from. Any regression is already taken out of them.
    """

    parameters: int
    log_likelihood = np.nan
    n = 0  # The values that the likelihood counts.
    is_perfect = False
    slopes: Floats | None = None  # Of the design's columns; NaN for one that it cannot estimate.

    @abstractmethod
    def forecast(self, y: Floats, origins: Ints, steps: Ints) -> Floats:
        """The forecast of `y[step]` from `y[:origin + 1]`, for each pair."""

    @abstractmethod
    def variances(self, y: Floats, horizon: int) -> Floats:
        """Of the forecasts from the end of `y`, from one step ahead up to `horizon`."""

    def residuals(self, y: Floats) -> Floats:
        """The errors one step ahead; NaN where there is none."""
        steps = np.arange(1, len(y))
        return y - np.r_[np.nan, self.forecast(y, steps - 1, steps)]

    def coefficients(self) -> dict[str, float]:
        """Apart from the `slopes`."""
        return {}

    def covariance(self) -> Floats | None:
        """Of the `coefficients`, and then of the slopes that are not NaN."""
        return None

    def remarks(self) -> Iterator[Remark]:
        return iter(())

    def finished(self) -> "SeriesModel":
        """As statsmodels fits it."""
        return self

    def library_model(self, y: Any, regressors: Any) -> Any:
        """statsmodels' results for these pandas objects, which hold the series as written."""
        return None


# From a series, its design's columns as steps × columns, and the period. Raises `FitError`.
Method = Callable[[Floats, Floats, int], SeriesModel]


@dataclass(frozen=True, eq=False)
class SeriesLearner(Learner):
    design: Design
    target: AnyTarget
    method: Method
    stand_in: Method  # For a series of a panel that is too short, so that all are still forecast.

    def fit(self, sample: Sample) -> Fit:
        learns = self.design.terms or self.design.offsets  # An intercept is the same for all.
        clock, matrix = clock_of(sample), matrix_for(self.design, sample if learns else sample.root)
        y = self.target.y if matrix.offset is None else self.target.y - matrix.offset
        parts, failures = dict[int, _Part](), dict[str, FitError]()
        for series in np.unique(sample.pick(clock.series)).tolist():
            rows = _rows_of(series, sample)
            rows = rows[sample.counts[rows] > 0]
            steps = clock.steps[rows] - (start := int(clock.steps[rows[0]]))
            tracks = on_steps(y[rows], steps), on_steps(matrix.values[rows], steps)
            try:
                model = self.method(*tracks, clock.calendar.period)
            except FitError as error:
                model, failures[clock.names[series]] = self.stand_in(*tracks, 1), error
            parts[series] = _Part(model, rows, start)
        if len(failures) == len(parts):
            name, failure = next(iter(failures.items()))
            raise FitError(f"for the series `{name}`, " * bool(name) + str(failure))
        size = sum(each.model.parameters for each in parts.values())
        return SeriesFit(self.target, sample, size, matrix, parts, short_series=tuple(failures))

    def batch_size(self, rows: int, width: int) -> int:
        return _ORIGINS_AT_ONCE


@dataclass(frozen=True)
class _Part:
    """One series of a fit."""

    model: SeriesModel
    rows: Ints  # Those that it learned from.
    start: int  # The step of the first.


@dataclass(frozen=True, eq=False)
class SeriesFit(Fit):
    matrix: Matrix
    parts: dict[int, _Part]

    @property
    def design(self) -> Design:
        return self.matrix.encoding.design

    def predict(self, rows: NewRows) -> Prediction:
        when = _when(rows)
        matrix = self.matrix.on(rows.inputs, rows.n) if self._has_regressors else None
        means = np.full(rows.n, np.nan)
        for part, y, asked in self._asked(when):
            origins, steps = when.origins[asked] - part.start, when.steps[asked] - part.start
            means[asked] = np.where(
                origins >= 0, part.model.forecast(y, origins.clip(min=0), steps), np.nan
            )
            # With no regressors, any one row gives the intercept.
            at = (matrix, asked) if matrix else (self.matrix, part.rows[:1])
            means[asked] += _regression(part.model, *at)
            if self.target.transform:
                means[asked] = self._smeared(part, means[asked], steps - origins)
        return Prediction(means, matrix.unseen if matrix else None)

    def predict_at(self, positions: Ints) -> Prediction:
        when = When.of(clock_of(self.sample).take(positions), 1)
        return self.predict(replace(NewRows.of(self.design, positions), when=when))

    def forecast_variances(self, when: When) -> Floats:
        variances = np.full(len(when.steps), np.nan)
        for part, y, asked in self._asked(when):
            for origin in np.unique(when.origins[asked]).tolist():
                same = asked[when.origins[asked] == origin]
                ahead = when.steps[same] - origin
                known = y[: origin - part.start + 1]
                variances[same] = part.model.variances(known, int(ahead.max()))[ahead - 1]
        return variances

    @property
    def _has_regressors(self) -> bool:
        return bool(self.design.terms or self.design.offsets)

    def _asked(self, when: When) -> Iterator[tuple[_Part, Floats, Ints]]:
        """Each series that is asked about, its values up to the last origin, and its rows."""
        clock = clock_of(self.sample)
        by_series = RowSets.by_label(np.arange(len(when.series)), when.series, len(clock.names))
        for series in np.unique(when.series).tolist():
            part, asked = self._part(series), by_series[series]
            rows, last = _rows_of(series, self.sample), max(when.origins[asked].max(), part.start)
            rows = rows[(clock.steps[rows] >= part.start) & (clock.steps[rows] <= last)]
            yield part, self._track(part, rows, last - part.start + 1), asked

    def _part(self, series: int) -> _Part:
        if series not in self.parts:
            raise FitError(f"the series `{clock_of(self.sample).names[series]}` has no earlier row")
        return self.parts[series]

    def _track(self, part: _Part, rows: Ints, length: int | None = None) -> Floats:
        errors = self.target.y[rows] - _regression(part.model, self.matrix, rows)
        return on_steps(errors, clock_of(self.sample).steps[rows] - part.start, length)

    def _residuals(self, part: _Part) -> Floats:
        steps = clock_of(self.sample).steps[part.rows] - part.start
        return part.model.residuals(self._track(part, part.rows))[steps]

    def _smeared(self, part: _Part, means: Floats, ahead: Ints) -> Floats:
        """Duan's estimate, with the residuals spread as widely as the errors of each horizon."""
        assert self.target.transform is not None
        residuals = self._residuals(part)
        if not len(residuals := residuals[np.isfinite(residuals)]):
            return self.target.transform.inverse(means)
        variances = part.model.variances(self._track(part, part.rows), int(ahead.max()))
        for horizon in np.unique(ahead):
            spread = residuals * np.nan_to_num(np.sqrt(variances[horizon - 1] / variances[0]))
            same = ahead == horizon
            means[same] = self.target.transform.smeared(means[same], spread, np.ones(len(spread)))
        return means

    @cached_property
    def _fitted(self) -> dict[int, _Part]:
        """The series that have the model which was asked for."""
        names, short = clock_of(self.sample).names, set(self.short_series)
        return {series: part for series, part in self.parts.items() if names[series] not in short}

    @property
    def is_perfect(self) -> bool:
        return all(part.model.is_perfect for part in self._fitted.values())

    @property
    def likelihood(self) -> Likelihood | None:
        parts, transform = self._fitted.values(), self.target.transform
        # A score that is reported must count the same values as its rivals' do.
        is_partial = self.short_series and self.sample.parent is None
        if is_partial or not (n := sum(part.model.n for part in parts)):
            return None
        value = sum(part.model.log_likelihood for part in parts)
        if transform:  # Differencing uses up the first values of a series.
            counted = np.concatenate([part.rows[-part.model.n :] for part in parts])
            value += transform.log_jacobian(self.target.observed[counted]).sum()
        assert self.parameters is not None
        return Likelihood(float(value), self.parameters, n, True, self.is_perfect)

    @cached_property
    def coefficients(self) -> Coefficients | None:
        found, names = Coefficients([], np.zeros(0), []), clock_of(self.sample).names
        values: list[float] = []
        labels = [*(term.label for term in self.design.terms), None]
        for series, part in self._fitted.items():
            own, slopes = part.model.coefficients(), part.model.slopes
            found.terms.extend([None] * len(own))
            if slopes is not None:
                written = self.matrix.unscale(np.nan_to_num(slopes)) + 0 * slopes
                # Differencing leaves no intercept, which is no aliasing to report.
                shown = range(int(self.design.intercept and np.isnan(slopes[0])), len(slopes))
                own |= {self.matrix.encoding.names[at]: written[at] for at in shown}
                found.terms.extend(labels[self.matrix.encoding.term_of_column[at]] for at in shown)
            found.names.extend(
                f"{names[series]}: {name}" if len(self.parts) > 1 else name for name in own
            )
            values += own.values()
        return found._replace(values=np.array(values)) if values else None

    @cached_property
    def inference(self) -> Inference | None:
        from scipy.linalg import block_diag

        blocks = [self._covariance(part.model) for part in self._fitted.values()]
        if self.coefficients is None or self.is_perfect or any(each is None for each in blocks):
            return None
        values = self.coefficients.values
        return _OwnErrors(values[~np.isnan(values)], block_diag(*blocks))

    def _covariance(self, model: SeriesModel) -> Floats | None:
        if (covariance := model.covariance()) is None or model.slopes is None:
            return covariance
        kept, own = ~np.isnan(model.slopes), len(model.coefficients())
        change = np.eye(len(covariance))
        change[own:, own:] = self.matrix.unscale(np.eye(len(kept)))[np.ix_(kept, kept)]
        return change.T @ covariance @ change

    def residuals(self) -> Residuals:
        values = np.full(len(self.sample.rows), np.nan)
        for part in self.parts.values():
            values[part.rows] = self._residuals(part)
        values = self.sample.pick(values)
        return Residuals(self.sample.pick(self.target.y) - values, values, "residual")

    def statistics(self) -> dict[str, float]:
        return {"sigma": float(np.sqrt(np.nanmean(self.residuals().values ** 2)))}

    def remarks(self) -> Iterator[Remark]:
        by_code: dict[str, Remark] = {}
        for remark in (each for part in self._fitted.values() for each in part.model.remarks()):
            names = by_code.get(remark.code, remark).names + remark.names
            by_code[remark.code] = remark._replace(names=tuple(dict.fromkeys(names)))
        yield from by_code.values()
        if self.short_series:
            message = "Too short for the model{where}, and so forecast by the last value: {names}."
            yield Remark("short-series", message, self.short_series)

    def finished(self) -> "SeriesFit":
        if len(self.parts) > _MOST_FINISHED:
            return self
        parts = self.parts.items()
        return replace(self, parts={s: replace(p, model=p.model.finished()) for s, p in parts})

    def library_model(self, account: Account) -> Any:
        """For several series, a dict of statsmodels' results by name."""
        from evalspec.learners.forecasting.presentation import as_pandas

        clock, models = clock_of(self.sample), {}
        for series, part in self._fitted.items():
            data = as_pandas(self.target, self.matrix, clock, part.rows, account.outcome.response)
            models[clock.names[series]] = part.model.library_model(*data)
        first = next(iter(models.values()))
        return models if first is not None and len(self.parts) > 1 else first


@dataclass(frozen=True, eq=False)
class _OwnErrors(Inference):
    estimates: Floats
    matrix: Floats

    df = np.inf
    description = "the model's own standard errors, which allow for serial correlation"
    allows_for = frozenset({"time", "group"})

    @property
    def covariance(self) -> Floats:
        return self.matrix

    def predict(self, rows: NewRows, estimates: Floats) -> Prediction:
        raise _only_forecasts()


def on_steps(values: Floats, steps: Ints, length: int | None = None) -> Floats:
    """The values at their steps, and NaN between them."""
    track = np.full((length or steps[-1] + 1, *values.shape[1:]), np.nan)
    track[steps] = values
    return track


def alone(design: Design, name: str) -> None:
    """Refuses other terms beside a model that has no place for them."""
    if design.terms or design.offsets or not design.intercept:
        hint = "for regressors, write them beside `arima(…)`"
        raise EvalspecError(f"`{name}()` must be the whole right-hand side", hint=hint)


def _regression(model: SeriesModel, matrix: Matrix, rows: Ints) -> Floats | float:
    slopes = model.slopes
    part = 0.0 if slopes is None else matrix.values[rows] @ np.where(np.isnan(slopes), 0, slopes)
    return part if matrix.offset is None else part + matrix.offset[rows]


def _rows_of(series: int, sample: Sample) -> Ints:
    """All the statement's rows of one series, in order of time."""
    clock = clock_of(sample)

    def by_series() -> RowSets:
        return RowSets.by_label(np.arange(len(clock.series)), clock.series, len(clock.names))

    return sample.root.cache.get("rows of each series", by_series)[series]


def _when(rows: NewRows) -> When:
    if rows.when is None:
        raise _only_forecasts()
    return rows.when


def _only_forecasts() -> EvalspecError:
    message = "a model of a series has no prediction for rows that stand alone"
    return EvalspecError(message, hint="continue the series with `forecast 12`")
