"""Python peers for `bootstrap`. Each gives standard errors from 2,000 resamples."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from evalspec.arrays import Floats, Ints
from speed.families import Family, Fit
from speed.job import Peer
from speed.loops import design, replicate, squares

Table = pd.DataFrame
Rng = np.random.Generator
Scheme = Callable[[Table], Callable[[Rng], Ints]]  # Gives a function that draws rows.
REPS = 2000


def by_rows(table: Table) -> Callable[[Rng], Ints]:
    n = len(table)
    return lambda rng: rng.integers(n, size=n)


def by_clinics(table: Table) -> Callable[[Rng], Ints]:
    members = np.array(list(table.groupby("clinic").indices.values()))  # All of one size.
    return lambda rng: members[rng.integers(len(members), size=len(members))].ravel()


def by_blocks(table: Table, length: int = 20, wrap: bool = False) -> Callable[[Rng], Ints]:
    n = len(table)
    starts = n if wrap else n - length + 1
    return lambda rng: (rng.integers(starts, size=(n // length, 1)) + np.arange(length)).ravel()


def by_stationary_blocks(table: Table, length: int = 20) -> Callable[[Rng], Ints]:
    n = len(table)

    def draw(rng: Rng) -> Ints:
        lengths = rng.geometric(1 / length, 2 * n // length + 20)
        ends = lengths.cumsum()
        lengths = lengths[: ends.searchsorted(n) + 1]
        return np.repeat(rng.integers(n, size=len(lengths)) - n, lengths)[:n] + np.arange(n)

    return draw


def by_circular_blocks(table: Table) -> Callable[[Rng], Ints]:
    draw, n = by_blocks(table, wrap=True), len(table)
    return lambda rng: draw(rng) - n  # A negative position counts from the end, so blocks wrap.


def coefficients(family: Family, scheme: Scheme = by_rows) -> tuple[Peer, ...]:
    """Each replicate starts from the fit on all rows."""

    def run(fit: Fit, table: Table) -> Floats:
        x, y, rows_of = design(table), table[family.response].to_numpy(float), scheme(table)
        start = fit(x, y, None)

        def draw(rng: Rng) -> Floats:
            rows = rows_of(rng)
            return fit(x.take(rows, 0), y[rows], start)

        return replicate(draw).std(axis=0, ddof=1)

    return family.peers(lambda fit: partial(run, fit))


def imputed_coefficients(fit: Fit, table: Table) -> Floats:
    """Each resample fills the gaps of `patchy` by its own regression on `x2`."""
    x = np.column_stack([np.ones(len(table)), table[["patchy", "x2"]]]).copy(order="C")
    y, rows_of = table["y"].to_numpy(), by_rows(table)

    def draw(rng: Rng) -> Floats:
        rows = rows_of(rng)
        seen = x.take(rows, 0)
        gaps, others = np.isnan(seen[:, 1]), seen[:, ::2]
        seen[gaps, 1] = others[gaps] @ fit(others[~gaps], seen[~gaps, 1], None)
        return fit(seen, y[rows], None)

    return replicate(draw).std(axis=0, ddof=1)


def r_squared(fit: Fit, table: Table) -> Floats:
    x, y, rows_of = design(table), table["y"].to_numpy(), by_rows(table)

    def draw(rng: Rng) -> float:
        rows = rows_of(rng)
        seen, response = x.take(rows, 0), y[rows]
        return 1 - squares(response - seen @ fit(seen, response, None)) / len(y) / response.var()

    return replicate(draw).std(ddof=1)


def fixed_design(wild: bool) -> tuple[Peer, Peer]:
    """The residual or the wild bootstrap."""

    def run(once: bool, table: Table) -> Floats:
        x, y, n = design(table), table["y"].to_numpy(), len(table)
        inverse = np.linalg.pinv(x)
        residuals = y - x @ (inverse @ y)

        def draw(rng: Rng) -> Floats:
            if wild:
                errors = residuals * (2 * rng.integers(2, size=n, dtype=np.int8) - 1)
            else:
                errors = residuals[rng.integers(n, size=n)]
            return inverse @ errors if once else np.linalg.lstsq(x, errors)[0]

        return replicate(draw).std(axis=0, ddof=1)

    return (
        Peer("lstsq loop", partial(run, False)),
        Peer("one pseudo-inverse", partial(run, True), expert=True),
    )


def by_scipy(
    statistic: Callable[..., Any],
    samples: Callable[[Table], list[Any]],
    method: str = "percentile",
    paired: bool = False,
) -> Peer:
    def run(table: Table) -> Floats:
        data = [np.asarray(sample) for sample in samples(table)]
        batch = max(1, 200_000 // len(table))  # Batches that stay in the cache are the quickest.
        options = {"batch": batch, "paired": paired, "method": method, "rng": 0}
        return stats.bootstrap(data, statistic, n_resamples=REPS, **options).standard_error

    return Peer("scipy.stats.bootstrap", run)


def by_arch(scheme: Any, statistic: Callable[[Floats], float]) -> Peer:
    def run(table: Table) -> Floats:
        return scheme(20, table["y"].to_numpy(), seed=0).apply(statistic, REPS).std(ddof=1)

    return Peer("arch", run)


def by_numpy(statistic: Callable[[Floats], Any], scheme: Scheme = by_rows) -> Peer:
    def run(table: Table) -> Floats:
        y, rows_of = table["y"].to_numpy(), scheme(table)
        return replicate(lambda rng: statistic(y[rows_of(rng)])).std(ddof=1)

    return Peer("NumPy loop", run, expert=True)


def only_y(table: Table) -> list[Any]:
    return [table["y"]]


def arms(table: Table) -> list[Any]:
    return [table["y"][table["arm"] == arm] for arm in (1, 0)]


def difference(first: Floats, second: Floats, axis: int = -1) -> Floats:
    return first.mean(axis) - second.mean(axis)


def sharpe(y: Floats) -> float:
    mean = y.sum() / len(y)
    return mean / np.sqrt((y @ y - len(y) * mean**2) / (len(y) - 1))


def studentized_mean(table: Table) -> float:
    """The standard error, from resamples that also give the t statistics' quantiles."""
    y, rows_of = table["y"].to_numpy(), by_rows(table)
    means, sds = replicate(lambda rng: ((z := y[rows_of(rng)]).mean(), z.std())).T
    np.quantile((means - y.mean()) / sds, [0.025, 0.975])
    return means.std(ddof=1)


def alpha(x: Floats, y: Floats, axis: int = -1) -> Floats:
    gap = y - x
    gap -= gap.mean(axis, keepdims=True)
    return np.einsum("...i,...i->...", gap, y) / squares(gap)


def alpha_by_moments(table: Table) -> float:
    """The standard error, with the jackknife that BCa needs taken from the moments."""
    y, gap, n = table["Y"].to_numpy(), (table["Y"] - table["X"]).to_numpy(), len(table)
    products = np.array([gap, y, gap * y, gap * gap])

    def of(means: Floats) -> Floats:
        return (means[2] - means[0] * means[1]) / (means[3] - means[0] ** 2)

    stats.skew(of((products.sum(axis=1, keepdims=True) - products) / (n - 1)))
    sums = replicate(lambda rng: products @ np.bincount(rng.integers(n, size=n), minlength=n))
    return of(sums.T / n).std(ddof=1)
