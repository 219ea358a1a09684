"""Ridge, lasso and elastic-net fits along a path of penalties, for several samples at once."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from evalspec.arrays import Bools, Floats
from evalspec.models.families import Family
from evalspec.models.gram import Grams, weighted_gram
from evalspec.models.quadratic import Quadratic, onward

STEPS = 100
_STRIDE = 0.6  # A penalty is approached from above, by at most this factor at a time.
_STRETCH = 16  # The penalties that a wide problem solves on one set of columns.
# Newton steps are measured by how far they move the linear predictor, as a root mean square.
_ROUGH, _EXACT, _FAR = 2e-3, 1e-10, 0.25
_STALLED = 3e-6  # Steps this small that no longer shrink are those of a separated fit.
_FLAT = 1e-10
_MOST_STEPS = 200
_MOST_ETA = 100.0


def is_wide(rows: float, columns: int) -> bool:
    """Whether the columns are so many that their Gram matrix should never be formed."""
    return columns > max(128, rows)


@dataclass(frozen=True, eq=False)
class Penalised:
    """Half the mean deviance, plus penalty · (mix·‖β‖₁ + (1 − mix)·‖β‖²/2) on scaled columns.

    Each row of `weights` is a sample's, and sums to 1; a wide problem has only one. `reach` is as
    for `Quadratic`. A Gaussian `y` has had its offset taken away, and its samples' X′WX and X′Wy
    may be given as `moments`.
    """

    family: Family
    values: Floats
    y: Floats
    offset: Floats | None
    weights: Floats
    penalised: Bools
    reach: Floats
    mix: float
    moments: tuple[Floats, Floats] | None = None

    def grid(self) -> Floats:
        """Falling penalties for the first sample, from one that leaves nothing to almost none."""
        rows, columns = np.count_nonzero(self.weights[0]), np.count_nonzero(self.reach[0])
        ratio = 1e-4 if rows > columns else 1e-2
        # The ridge part is weighed against the information, and not against the response's size.
        information = self._typical_variance
        if self.mix == 0 or not self._highest:
            high = 1e3 * information * max(1, columns / rows)
            return np.geomspace(high, ratio / 10 * information, STEPS)
        low = ratio * min(self._highest, information / (1 - self.mix) if self.mix < 1 else np.inf)
        return np.geomspace(self._highest, low, STEPS)

    def path(self, penalties: Floats, rough: bool = False) -> Floats:
        """Samples × falling penalties × columns; NaN where a fit does not converge."""
        if self._is_wide and not self.mix:
            return self._by_rotation(penalties, rough)
        follow = self._by_stretches if self._is_wide else self._along
        start = self._null
        if len(approach := self._between(self._highest, penalties[0]) if self.mix else ()):
            start = follow(np.array(approach), start, True)[:, -1]
        fillers = [self._between(high, low) for high, low in pairwise(penalties) if self.mix]
        every = np.unique(np.concatenate([penalties, *fillers]))[::-1]
        found = follow(every, start, rough)
        return found if len(every) == len(penalties) else found[:, np.isin(every, penalties)]

    def freedom(self, coefficients: Floats, penalty: float) -> Floats:
        """The effective degrees of freedom of each sample's fit."""
        if self.mix == 1:
            counted = np.where(self.penalised, coefficients, self.reach)
            return np.count_nonzero(counted, axis=1).astype(float)
        if self._is_wide and self.mix:
            used = ~self.penalised | (coefficients[0] != 0)
            narrow, coefficients = self._on(used), coefficients[:, used]
        else:
            narrow = self._rotated[0] if self._is_wide else self
        if self.family.is_least_squares:
            quadratic = narrow._least_squares[0]
        else:
            source = narrow if self.mix else self
            grams = narrow._derivatives(source._eta(coefficients), with_grams=True)[1]
            quadratic = narrow._quadratic(grams)
        return quadratic.freedom(coefficients if self.mix else narrow.reach, penalty)

    def _between(self, high: float, low: float) -> Floats:
        """The penalties to pass through, so that each fit starts near its end."""
        if low >= _STRIDE * min(high, self._highest):
            return np.empty(0)
        high = min(high, self._highest)
        strides = min(40, int(np.ceil(np.log(low / high) / np.log(_STRIDE))))
        return np.geomspace(high, low, strides + 1)[1:-1]

    @property
    def _is_wide(self) -> bool:
        return self.moments is None and is_wide(len(self.values), self.penalised.sum())

    @cached_property
    def _typical_variance(self) -> float:
        mean = self.weights[:1] @ self.y
        return float(self.family.variance(self.family.start(mean), None)[0])

    @cached_property
    def _null(self) -> Floats:
        """The fit of the unpenalised columns alone."""
        zeros = np.zeros(self.reach.shape)
        if self.moments is not None:
            return self._least_squares[0].minimum(self.moments[1], np.inf, zeros)
        free = self._on(~self.penalised)
        guess = self.family.first_guess(self.y)
        gradient, grams = free._derivatives(guess, with_grams=True)
        if not self.family.is_least_squares:
            information = self.family.derivatives(self.y, guess, None)[1]
            guess = information * (guess if self.offset is None else guess - self.offset)
        crossed = gradient + (self.weights * guess) @ free.values
        start = free._quadratic(grams).minimum(crossed, np.inf, zeros[:, ~self.penalised])
        zeros[:, ~self.penalised] = free._along(np.array([np.inf]), start, rough=False)[:, 0]
        return zeros

    @cached_property
    def _highest(self) -> float:
        """The least penalty at which every sample's penalised coefficients are all zero."""
        if self.moments is None:
            pulls = self._pulls(self._eta(self._null))
        else:
            grams, crossed = self.moments
            pulls = np.abs(crossed - (self._null[:, None] @ grams)[:, 0]) * self.reach
        return float(np.nan_to_num(pulls[:, self.penalised]).max(initial=0)) / self.mix

    def _pulls(self, eta: Floats, rough: bool = False) -> Floats:
        """How hard each scaled column is drawn away from its present coefficient."""
        score = self.family.derivatives(self.y, eta, None)[0] * self.weights
        if rough:  # The time goes in reading the matrix, and half as many bytes will do.
            unit = np.abs(score).max() or 1.0
            return np.abs((score / unit).astype(np.float32) @ self._single) * (self.reach * unit)
        return np.abs(score @ self.values) * self.reach

    @cached_property
    def _single(self) -> np.ndarray:
        return self.values.astype(np.float32)

    def _on(self, columns: Bools) -> "Penalised":
        values, reach = self.values.compress(columns, axis=1), self.reach[:, columns]
        return replace(self, values=values, penalised=self.penalised[columns], reach=reach)

    def _by_stretches(self, penalties: Floats, start: Floats, rough: bool) -> Floats:
        """Solves on the columns likeliest to be needed, and then checks all the others."""
        found = np.zeros((1, len(penalties), len(self.penalised)))
        last, pulls, done = start, self._pulls(self._eta(start), rough)[0], 0
        used = np.zeros_like(self.penalised)
        while done < len(penalties):
            stretch = penalties[done : done + _STRETCH]
            used |= ~self.penalised | (last[0] != 0)
            likely = min(len(used) - 1, 80 + 4 * int(np.count_nonzero(last)) // 3)
            used[np.argpartition(-pulls, likely)[:likely]] = True
            narrow = self._on(used)
            own = narrow._along(stretch, last[:, used], rough)[0]
            each = self._pulls(narrow._eta(own), rough)
            each /= self.mix * stretch[:, None]
            lacking = (each > 1 + (1e-3 if rough else 1e-8)) & ~used
            good = int(np.r_[lacking.any(axis=1), True].argmax())
            found[0, done : done + good][:, used] = own[:good]
            done += good
            last = found[:, done - 1] if done else last
            if good < len(stretch):
                pulls, used = each[-1], used | lacking.any(axis=0)
            else:
                pulls, used = 2 * each[-1] - each[len(each) // 2], np.zeros_like(used)
        return found

    @cached_property
    def _rotated(self) -> tuple["Penalised", Floats]:
        """The same ridge problem on no more columns than rows.

        With it come its new columns as combinations of the rows.
        """
        scaled, free = self.values * (self.reach[0] * self.penalised), ~self.penalised
        sizes, axes = np.linalg.eigh(scaled @ scaled.T)
        is_real = sizes > 1e-12 * sizes[-1]
        axes, lengths = axes[:, is_real], np.sqrt(sizes[is_real])
        narrow = replace(
            self,
            values=np.c_[self.values[:, free], axes * lengths],
            penalised=np.arange(free.sum() + len(lengths)) >= free.sum(),
            reach=np.r_[self.reach[0, free], np.ones(len(lengths))][None],
        )
        return narrow, (axes / lengths).T

    def _by_rotation(self, penalties: Floats, rough: bool) -> Floats:
        narrow, back = self._rotated
        own = narrow.path(penalties, rough)[0]
        found = own[:, narrow.penalised] @ back @ self.values
        found *= self.reach**2
        found[:, ~self.penalised] = own[:, ~narrow.penalised]
        return found[None]

    def _along(self, penalties: Floats, start: Floats, rough: bool) -> Floats:
        if self.family.is_least_squares:
            quadratic, crossed = self._least_squares
            if penalties[0] == np.inf:
                return quadratic.minimum(crossed, np.inf, start)[:, None]
            return quadratic.path(crossed, penalties, start, rough)
        found = np.empty((len(start), len(penalties), start.shape[1]))
        newton = _ProximalNewton(self, _ROUGH if rough else _EXACT)
        for step, penalty in enumerate(penalties):
            guess = onward(found, penalties, step) if step else start
            found[:, step] = newton.settle(np.nan_to_num(guess), penalty)
        return found

    @cached_property
    def _least_squares(self) -> tuple[Quadratic, Floats]:
        grams, crossed = self.moments or (
            self._weighted_grams(self.weights),
            (self.weights * self.y) @ self.values,
        )
        return self._quadratic(grams), crossed

    def _quadratic(self, grams: Floats) -> Quadratic:
        return Quadratic(grams, self.penalised, self.reach, self.mix)

    def _weighted_grams(self, weights: Floats) -> Floats:
        if len(weights) >= self.values.shape[1]:
            return self._grams.weighted(weights)
        # The columns' pairwise products would cost more than these few samples repay.
        return np.stack([weighted_gram(self.values, each) for each in weights])

    @cached_property
    def _grams(self) -> Grams:
        return Grams(self.values)

    def _eta(self, coefficients: Floats) -> Floats:
        eta = coefficients @ self.values.T
        if self.family.is_least_squares:
            return eta
        if self.offset is not None:
            eta += self.offset
        # A row of no weight must not overflow.
        return eta.clip(-_MOST_ETA, _MOST_ETA, out=eta)

    def _derivatives(self, eta: Floats, with_grams: bool = False) -> tuple[Floats, Floats]:
        """The downhill gradient; and the information matrices, or else each row's information."""
        score, information = self.family.derivatives(self.y, eta, None)
        if with_grams:
            # The floor cannot move an optimum, and keeps the steps of a separated fit finite.
            floor = _FLAT * self._typical_variance
            information = self._weighted_grams(information.clip(min=floor) * self.weights)
        return (score * self.weights) @ self.values, information

    def _objective(self, coefficients: Floats, penalty: float) -> Floats:
        mean = self.family.link.inverse(self._eta(coefficients))
        loss = np.einsum("bi,bi->b", self.weights, self.family.deviance(self.y, mean, None)) / 2
        if penalty == np.inf:
            return loss
        scaled = np.abs(coefficients) / np.where(self.reach * self.penalised, self.reach, np.inf)
        return loss + penalty * (self.mix * scaled + (1 - self.mix) / 2 * scaled**2).sum(axis=1)


class _ProximalNewton:
    """Keeps its information matrices, the costly part, for as long as they serve."""

    def __init__(self, problem: Penalised, tolerance: float) -> None:
        self._problem, self._tolerance = problem, tolerance
        self._drift = np.inf  # How far the fit has moved since they were computed.
        self._last: Floats | None = None

    def settle(self, coefficients: Floats, penalty: float) -> Floats:
        problem, earlier = self._problem, np.inf
        if self._last is not None:
            self._drift += self._sizes(coefficients - self._last).max()
        for _ in range(_MOST_STEPS):
            is_fresh = self._drift > _FAR
            gradient, grams = problem._derivatives(problem._eta(coefficients), is_fresh)
            if is_fresh:
                self._grams, self._quadratic, self._drift = grams, problem._quadratic(grams), 0
            crossed = gradient + (coefficients[:, None] @ self._grams)[:, 0]
            step = self._quadratic.minimum(crossed, penalty, coefficients) - coefficients
            # Where no information is left, the unpenalised columns separate every row.
            left = np.einsum("bii->bi", self._grams).max(axis=1, initial=0)
            step[left < 100 * _FLAT * problem._typical_variance] = 0
            sizes = self._sizes(step)
            size = sizes.max()
            if size > _FAR or size > earlier:
                step = self._shortened(coefficients, step, penalty)
            self._last = coefficients = coefficients + step
            if size < self._tolerance or 0.8 * earlier < size < _STALLED:
                return coefficients
            self._drift += size if size < earlier / 3 else np.inf
            earlier = size
        return np.where(sizes[:, None] < _STALLED + self._tolerance, coefficients, np.nan)

    def _sizes(self, steps: Floats) -> Floats:
        squares = np.einsum("bi,bi->b", (steps[:, None] @ self._grams)[:, 0], steps)
        return np.sqrt(np.abs(squares) / self._problem._typical_variance)

    def _shortened(self, coefficients: Floats, step: Floats, penalty: float) -> Floats:
        """Each sample's step, halved until its objective does not rise."""
        ceiling = self._problem._objective(coefficients, penalty) * (1 + 1e-12)
        for _ in range(30):
            if not (
                rises := ~(self._problem._objective(coefficients + step, penalty) <= ceiling)
            ).any():
                break
            step[rises] /= 2
        return step
