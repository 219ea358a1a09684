"""Figures of rows in time."""

from collections.abc import Iterator

import numpy as np

from evalspec.errors import listed
from evalspec.presentation.blocks import Figure
from evalspec.presentation.charts import Axis, Chart, Layer, Points, Ranges, Ribbon, Rule, cloud
from evalspec.presentation.prose import from_backticks, name, sentence
from evalspec.results.common import Residuals
from evalspec.results.timing import Timing

_LAGS = (20, 60)  # The fewest and the most that are drawn; between them, two periods.
_FEWEST_RESIDUALS = 12


def time_axis(timing: Timing, label: str | None) -> Axis:
    is_whole = not (timing.times % 1).any()
    return Axis(name(label or ""), "date" if timing.is_date else "whole" if is_whole else "linear")


def residuals_in_time(residuals: Residuals, timing: Timing, time: str | None) -> Iterator[Figure]:
    label = from_backticks(residuals.label)
    points, admission = cloud(timing.times, residuals.values)
    yield Figure(
        Chart(time_axis(timing, time), Axis(label), [Rule("y", 0), points]),
        sentence(f"{label}s over time") + admission,
        f"Scatter plot of the {label}s against {name(time or '')}.",
    )
    yield from autocorrelation_figure(residuals, timing)


def autocorrelation_figure(
    residuals: Residuals, timing: Timing, whose: str = "the"
) -> Iterator[Figure]:
    """Within each series, and pooled over them. Rows of one series at one time are averaged."""
    present = np.isfinite(residuals.values)
    span = int(np.ptp(timing.steps)) + 1
    lags = np.arange(1, min(int(np.clip(2 * timing.period, *_LAGS)), span // 3) + 1)
    # The series lie end to end, too far apart for a lag to pass between them.
    places, cells = np.unique(
        (timing.series * (span + len(lags)) + timing.steps)[present], return_inverse=True
    )
    if len(places) < _FEWEST_RESIDUALS or not len(lags):
        return
    values = np.bincount(cells, residuals.values[present]) / np.bincount(cells)
    values = values - values.mean()
    if not values @ values > 0:
        return

    def correlation(lag: int) -> float:
        earlier = places.searchsorted(places - lag)
        return float(
            (values * values[earlier]) @ (places[earlier] == places - lag) / (values @ values)
        )

    found, noise = (
        np.array([correlation(lag) for lag in lags.tolist()]),
        1.96 / np.sqrt(len(values)),
    )
    layers: list[Layer] = [
        Ribbon([0.5, lags[-1] + 0.5], [-noise] * 2, [noise] * 2),
        Rule("y", 0),
        Ranges("y", lags, 0 * found, found),
        Points(lags, found),
    ]
    label, beyond = from_backticks(residuals.label), lags[np.abs(found) > noise]
    finding = (
        f"beyond the band at {listed([str(each) for each in beyond])}"
        if len(beyond)
        else "all within the band"
    )
    yield Figure(
        Chart(Axis(f"lag, in {timing.unit}s", "whole"), Axis("autocorrelation"), layers),
        f"The autocorrelation of {whose} {label}s. Noise would stay in the band 19 times in 20.",
        f"Chart of the {label}s' autocorrelation against the lag: {finding}.",
    )
