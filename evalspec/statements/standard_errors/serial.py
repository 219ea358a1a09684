"""Standard errors of rows in time: one series, several rows at each time, or a panel."""

from typing import NamedTuple

import numpy as np

from evalspec.arrays import Floats, Ints, blocks, numbered, sums_by
from evalspec.factored import built, column_blocks, summed
from evalspec.learners.inference import DF_BY_CARRIER, Inference, WorkingRegression
from evalspec.results.common import Uncertainty
from evalspec.statements.standard_errors.deletion import CACHED_ROWS, Deletions, Moves
from evalspec.statements.standard_errors.independent import ESTIMATED, rescaled, with_each_df
from evalspec.statements.standard_errors.spectrum import cosines, serial_excess

_FEWEST_TIMES = 6  # Beyond the terms that follow time. Fewer show nothing of a correlation.
_FEWEST_PANEL_TIMES = 15  # The groups cover all but the shocks that they share.
_FEWEST_DF = 2.0


class _Persistence(NamedTuple):
    """What the correlation between times does to each estimate's variance."""

    factors: Floats
    plain: Floats  # The variances that the factors are of, where all errors have one variance.
    df: Floats
    shape: Floats  # What is added, as a covariance.


def in_time(inference: Inference, times: Ints, independent: Uncertainty) -> Uncertainty:
    """Allows for shocks that the rows of a time share, and for correlation between times."""
    deletions, (own, own_df) = Deletions(inference), independent.every
    is_series, by_row = times[-1] + 1 == len(times), deletions.of_rows(len(times))
    by_time = by_row if is_series else deletions.of(times, power=0.5)
    shared = (by_time.variances - by_row.variances).clip(min=0)
    lasting = _persistence(inference, times, by_time, _FEWEST_TIMES)
    serial = (lasting.factors - 1) * np.maximum(by_time.variances, lasting.plain)
    variances = np.maximum(own, by_row.variances + shared + serial)
    df = _df_of_sum((own, own_df), (shared + serial, lasting.df))
    if is_series:  # The degrees of freedom are then those of the whole variance already.
        df = np.where(serial > 0, lasting.df, df)
    shape = independent.covariance + _shared_shape(by_time, by_row) + lasting.shape
    description = "standard errors that allow for serial correlation and unequal variances"
    description += ESTIMATED * (ESTIMATED in independent.description)
    return _shaped(shape, variances, df, description)


def two_way(inference: Inference, groups: Ints, times: Ints, by_group: Uncertainty) -> Uncertainty:
    """V_group + max(V_time − V_row, 0), and at least V_time (Cameron, Gelbach and Miller 2011)."""
    deletions, (own, own_df) = Deletions(inference), by_group.every
    by_time = deletions.of(times, power=0.5)
    by_cell = deletions.of(numbered(groups * len(by_time.steps) + times)[1], power=0.5)
    lasting = _persistence(inference, times, by_time, _FEWEST_PANEL_TIMES)
    shared = (by_time.variances - by_cell.variances).clip(min=0) * lasting.factors
    variances = np.maximum(own + shared, by_time.variances * lasting.factors)
    df = _df_of_sum((own, own_df), (variances - own, lasting.df))
    shape = by_group.covariance + _shared_shape(by_time, by_cell) + lasting.shape
    counts = f"{groups.max() + 1:,} groups and {len(by_time.steps):,} times"
    return _shaped(shape, variances, df, f"two-way standard errors over {counts}")


def _shaped(shape: Floats, variances: Floats, df: Floats, description: str) -> Uncertainty:
    own, of_levels = np.split(variances, [len(shape)])
    return with_each_df(rescaled(shape, own), df, description, of_levels)


def _df_of_sum(*parts: tuple[Floats, Floats]) -> Floats:
    """Of variances, each with its degrees of freedom, which count by its share (Cochran and Cox).

    Satterthwaite's rule squares the shares, and so is surest just when the noisy part falls short.
    """
    total = sum(variances for variances, _ in parts)
    return 1 / sum((variances / total / df for variances, df in parts), np.zeros(1))


def _shared_shape(by_time: Moves, by_row: Moves) -> Floats:
    """The positive part of the difference, so that any sum of the estimates gets its share."""
    sizes, directions = np.linalg.eigh(
        by_time.steps.T @ by_time.steps - by_row.steps.T @ by_row.steps
    )
    half = (directions * np.sqrt(sizes.clip(min=0))).T @ by_time.to_estimates
    return half.T @ half


def _persistence(inference: Inference, times: Ints, by_time: Moves, fewest: int) -> _Persistence:
    working = inference.working_regression
    return _of_errors(working, times, fewest) if working else _of_moves(by_time, fewest)


def _none(df: Floats, count: int) -> _Persistence:
    return _Persistence(np.ones(len(df)), np.zeros(len(df)), df, np.zeros((count, count)))


def _of_errors(working: WorkingRegression, times: Ints, fewest: int) -> _Persistence:
    """From the series of each time's mean residual."""
    to_estimates, loadings, series = working.to_estimates, working.basis, working.residuals
    n, count, roots = int(times[-1]) + 1, to_estimates.shape[1], np.sqrt(np.bincount(times))
    if n < len(times):
        loadings = summed(loadings, times, n, 1 / roots[times])
        series = sums_by(times, series) / roots
    loadings = built(loadings)
    within = working.residuals @ working.residuals - series @ series
    unscaled = (to_estimates**2).sum(axis=0)
    if working.levels:
        loadings = np.hstack([loadings, working.level_steps(times, 1 / roots[times]).toarray()])
        moves = working.moves(times, 1 / roots[times])
        unscaled = np.r_[
            unscaled, working.level_squares(np.arange(len(times)), np.ones(len(times)))
        ]
        squares, fourths = _powers(moves)
        bins, (errors, loadings, moves) = cosines(series[:, None], loadings, moves)
    else:
        parts = (_mixed(loadings[rows], to_estimates) for rows in blocks(n, CACHED_ROWS))
        squares, fourths = np.sum([_powers(each) for each in parts], axis=0)
        bins, (errors, loadings) = cosines(series[:, None], loadings)
        moves = _mixed(loadings, to_estimates)
    regressors = _between_times(loadings)
    series = errors[:, 0] - regressors @ (errors[:, 0] @ regressors)
    spare, unshared = n - regressors.shape[1], (unscaled - squares).clip(min=0)
    # Beside a term for each time, the times' means have nothing but rounding error to load on.
    carriers = np.where(squares > np.finfo(float).eps * unscaled, squares**2 / fourths, np.nan)
    df = np.fmin(DF_BY_CARRIER * carriers, max(1, spare or n - 1))
    if spare < fewest or not series.any():
        return _none(df, count)
    found = serial_excess(bins, series, regressors, moves, count)
    plain = found.plain + unshared * max(0, within) / max(1, len(times) - n)
    df = np.minimum(df, found.df).clip(min=_FEWEST_DF)
    return _Persistence(1 + found.excess / plain, plain, df, found.shape)


def _powers(moves: Floats) -> tuple[Floats, Floats]:
    """Each column's sum of squares, and of fourth powers."""
    squares = moves.T**2
    return squares.sum(axis=1), np.vecdot(squares, squares)


def _between_times(loadings: Floats) -> Floats:
    """A basis of the terms that vary mostly between times, and so take their part of the series."""
    if len(loadings) < loadings.shape[1]:
        shares, directions = np.linalg.eigh(loadings @ loadings.T)
        return directions[:, shares > 0.5]
    shares, directions = np.linalg.eigh(loadings.T @ loadings)
    return _mixed(loadings, directions[:, shares > 0.5] / np.sqrt(shares[shares > 0.5]))


def _mixed(columns: Floats, weights: Floats) -> Floats:
    """Their product, stored column by column."""
    return (weights.T @ columns.T).T


def _of_moves(by_time: Moves, fewest: int) -> _Persistence:
    """A model with no one series of errors: each estimate's moves are a series of their own."""
    count, width = by_time.of_estimates.shape
    found = _none(np.full(width, max(1.0, count - 1)), width)
    ones = np.full((count, 1), count**-0.5)
    columns = (each for some in column_blocks(by_time.of_estimates) for each in some.T)
    for index, moves in enumerate(columns if count > fewest else ()):
        if np.ptp(moves) > 0:
            bins, (series, constant) = cosines(moves[:, None] - moves.mean(), ones)
            own = serial_excess(bins, series[:, 0], constant, constant, 0)
            found.factors[index] += own.excess[0] / own.plain[0]
            found.df[index] = max(_FEWEST_DF, own.df[0])
    return found
