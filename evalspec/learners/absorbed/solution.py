"""Slopes and absorbed effects, by least squares or by its iteration.

Take the levels' effects out of the response and out of the other columns, and their slopes are
those of the full model (Frisch and Waugh). The effects then follow from what was taken out.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from evalspec.arrays import Bools, Floats, Ints
from evalspec.errors import FitError
from evalspec.solvers.basis import ALIASED, OrthonormalBasis
from evalspec.solvers.distribution import Distribution
from evalspec.solvers.effects import Effects
from evalspec.solvers.theta import ThetaSteps

LEAST_INFORMATION = 1e-100  # Of a row, so that no level's total underflows.
_MOST_STEPS = 300
_MOST_HALVINGS = 60
_LONGEST_STEP = 2.0  # Of one level. Its few rows' likelihood may be far from a parabola.
_SETTLED = 1e-12  # The fall in the deviance that a step promises, as a share.
_NEVER = 1e-12  # The greatest mean at a level of zeros: about where R's `glm` stops.
RUNNING = 0.01  # A linear predictor that still moves so far at the end has no limit.


@dataclass(frozen=True, eq=False)
class Within:
    """Some columns, less what the levels explain of them."""

    effects: Effects
    between: Floats  # Columns × levels: the effects that were taken out.
    columns: Floats  # Columns × rows.
    basis: OrthonormalBasis

    @classmethod
    def of(cls, effects: Effects, x: Floats) -> "Within":
        between, weights = effects.fit(x), effects.weights
        columns = x - effects.at(between)
        columns[np.square(columns) @ weights <= ALIASED**2 * (np.square(x) @ weights)] = 0
        return cls(effects, between, columns, OrthonormalBasis.of(columns.T, weights))

    def regress(self, y: Floats) -> tuple[Floats, Floats]:
        """The slopes, and the effects."""
        effects, to_columns = self.effects.fit(y[None])[0], self.basis.to_columns
        left = (y - self.effects.at(effects)) * self.effects.weights
        slopes = to_columns @ (self.columns @ left @ to_columns)
        return slopes, effects - slopes @ self.between


class AbsorbedSolution(NamedTuple):
    slopes: Floats
    effects: Floats
    kept: Ints  # The columns that are not aliased.
    rank: int  # Of the levels.
    is_empty: Bools  # The levels whose counts are all zero, or whose rows are all of one class.
    is_infinite: Bools  # The slopes that separation leaves without limit.
    theta: float | None = None
    drift: tuple[Floats, Floats] | None = None  # The last step, where some slope has no limit.


def solve(
    family: Distribution, levels: Effects, x: Floats, y: Floats, offset: Floats | float
) -> AbsorbedSolution:
    """`x` is columns × rows."""
    within = Within.of(levels, x)
    is_empty, is_infinite = np.zeros(len(levels.totals), dtype=bool), np.zeros(len(x), dtype=bool)
    if family.is_least_squares:
        slopes, effects = within.regress(y - offset)
        return AbsorbedSolution(
            slopes, effects, within.basis.kept, levels.rank, is_empty, is_infinite
        )
    kept, (slopes, moves) = within.basis.kept, np.zeros((2, len(x)))
    is_never = levels.sums(y) == 0
    is_always = (levels.sums(1 - y) == 0) & (family.response == "binary")
    is_empty = (levels.totals > 0) & (is_never | is_always)
    # Such a level's rows are fitted exactly, whatever the other estimates.
    weights = levels.weights * (levels.at(is_empty.astype(float)) == 0)
    if weights.any():
        found = _iterated(family, replace(levels, weights=weights), x[kept], y, offset)
    elif family.response == "count":
        raise FitError("every count is zero")
    else:  # The levels give every row's class, and leave the slopes nothing to rest on.
        none, zeros = np.zeros(len(kept)), np.zeros(len(is_empty))
        found = _Settled(none, zeros, none == 0, None, none, zeros.copy())
    slopes[kept], effects, is_infinite[kept] = found.slopes, found.effects, found.is_infinite
    if is_empty.any():
        effects[is_empty] = 0
        # The level's row that is farthest from its outcome is put at the limit.
        eta, signs = offset + slopes @ x + levels.at(effects), np.where(is_never, 1, -1)
        farthest, rows = np.full(len(effects), -np.inf), levels.weights > 0
        for codes, start in zip(levels.codes, levels.starts, strict=False):
            np.maximum.at(farthest, at := codes[rows] + start, eta[rows] * signs[at])
        limits = family.link.forward(np.where(is_never, _NEVER, 1 - _NEVER))
        effects[is_empty] = (limits - signs * farthest)[is_empty]
    moves[kept] = found.by_slopes
    drift = (moves, found.by_effects) if is_infinite.any() else None
    return AbsorbedSolution(
        slopes, effects, kept, levels.rank, is_empty, is_infinite, found.theta, drift
    )


class _Settled(NamedTuple):
    slopes: Floats
    effects: Floats
    is_infinite: Bools
    theta: float | None
    by_slopes: Floats
    by_effects: Floats


def _iterated(
    family: Distribution, levels: Effects, x: Floats, y: Floats, offset: Floats | float
) -> _Settled:
    weights, is_used = levels.weights, levels.weights > 0
    slopes, effects = np.zeros(len(x)), np.zeros(len(levels.totals))
    eta, deviance = family.first_guess(y)[0], np.inf
    unexplained, is_lost = eta - offset, None
    thetas, theta = (ThetaSteps(y, weights[None]), 1.0) if family.has_theta else (None, None)
    for _ in range(_MOST_STEPS):
        score, information = family.derivatives(y, eta, theta)
        information = information.clip(min=LEAST_INFORMATION)
        within = Within.of(replace(levels, weights=weights * information), x)
        if is_lost is None:  # These slopes rest on the rows of empty levels alone.
            is_lost = ~np.isin(np.arange(len(x)), within.basis.kept)
        by_slopes, by_effects = within.regress(unexplained + score / information)
        move = by_slopes @ x + levels.at(by_effects) - unexplained
        fall, change = within.effects.weights @ move**2, 0.0
        if len(levels.sizes) == 1 and np.isfinite(deviance):
            carried = by_slopes @ within.between
            by_effects = (by_effects + carried).clip(-_LONGEST_STEP, _LONGEST_STEP) - carried
        for _ in range(_MOST_HALVINGS):
            following = offset + (slopes + by_slopes) @ x + levels.at(effects + by_effects)
            following *= is_used
            reached = float(weights @ family.objective(y, following[None], theta))
            if reached <= deviance + 1e-9 * (1 + abs(deviance)):
                break
            by_slopes, by_effects = by_slopes / 2, by_effects / 2
        slopes, effects, eta = slopes + by_slopes, effects + by_effects, following
        deviance, unexplained = reached, np.zeros(len(y))
        if thetas:
            found = thetas.step(np.array([theta]), family.mean(eta[None])[None], slice(None))
            theta, change = (float(each[0]) for each in found)
            deviance = float(weights @ family.objective(y, eta[None], theta))
        if fall <= _SETTLED * (weights.mean() + deviance) and not change:
            is_running = np.abs(by_slopes) * np.abs(x).max(axis=1, initial=0) > RUNNING
            # The slopes of nearly collinear columns may swing far and move no row.
            is_running &= np.abs(move[is_used]).max() > RUNNING
            return _Settled(slopes, effects, is_lost | is_running, theta, by_slopes, by_effects)
    raise FitError("the estimates did not converge")
