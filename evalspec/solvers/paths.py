"""Ridge, lasso and elastic-net fits along a path of penalties, for several samples at once."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from evalspec.arrays import Bools, Floats, Ints
from evalspec.solvers.homotopy import Formed, Unformed, lasso_path
from evalspec.solvers.proximal import Loss, ProximalNewton
from evalspec.solvers.quadratic import Penalty, Quadratic, onward

STEPS = 100
_STRIDE = 0.6  # A penalty is approached from above, by at most this factor at a time.
_STRETCH = 8  # The penalties that a wide problem solves on one set of columns.
_GRAM_CELLS = 2**21  # Samples whose Gram matrices have more go on one at a time.
# Beyond these, a path has so many bends, each so costly, that solving at its penalties is quicker.
_BENT_COLUMNS, _BENT_ROWS = 140, 320


def is_wide(rows: float, columns: int) -> bool:
    """Whether the columns are so many that their Gram matrix should never be formed."""
    return columns > max(128, rows)


@dataclass(frozen=True, eq=False)
class Penalised:
    """A loss plus a penalty of any size.

    A Gaussian response has had its offset taken away, and its samples' X′WX and X′Wy may be given
    as `moments`.
    """

    loss: Loss
    penalty: Penalty
    moments: tuple[Floats, Floats] | None = None

    def grid(self) -> Floats:
        """Falling penalties for the first sample, from one that leaves nothing to almost none."""
        rows, mix = np.count_nonzero(self.loss.weights[0]), self.penalty.mix
        columns = np.count_nonzero(self.penalty.reach[0])
        ratio = 1e-4 if rows > columns else 1e-2
        # The ridge part is weighed against the information, and not against the response's size.
        information = self.loss.variances[0]
        if mix == 0 or not self._highest:
            high = 1e3 * information * max(1, columns / rows)
            return np.geomspace(high, ratio / 10 * information, STEPS)
        low = ratio * min(self._highest, information / (1 - mix) if mix < 1 else np.inf)
        # A hair higher, so that rounding lets no column in at the first step.
        return np.geomspace(self._highest * (1 + 1e-12), low, STEPS)

    def path(self, sizes: Floats, rough: bool = False) -> Floats:
        """Samples × falling penalties × columns; NaN where a fit does not converge."""
        if rough and (found := self._by_bends(sizes)) is not None:
            return found
        if self.penalty.mix == 0:
            if self._is_wide:
                return np.concatenate([each._by_rotation(sizes, rough) for each in self._singly])
            return self._along(sizes, self._null, rough)
        follow, start = self._by_stretches if self._is_wide else self._along, self._null
        if len(approach := self._between(self._highest, sizes[0])):
            start = follow(approach, start, True)[:, -1]
        fillers = [self._between(high, low) for high, low in pairwise(sizes.tolist())]
        every = np.unique(np.concatenate([sizes, *fillers]))[::-1]
        found = follow(every, start, rough)
        return found if len(every) == len(sizes) else found[:, np.isin(every, sizes)]

    def freedom(self, coefficients: Floats, size: float) -> Floats:
        """The effective degrees of freedom of each sample's fit: the trace of its hat matrix."""
        penalty = self.penalty
        used = np.where(penalty.applies & (penalty.mix > 0), coefficients, penalty.reach) != 0
        if penalty.mix == 1:
            return used.sum(axis=1).astype(float)
        if self._is_wide and len(used) > 1:
            pairs = zip(self._singly, coefficients[:, None], strict=True)
            return np.concatenate([each.freedom(own, size) for each, own in pairs])
        narrow = self
        if self._is_wide:
            narrow = self._on(used[0]) if penalty.mix else self._rotated[0]
            used = narrow.penalty.reach > 0
        if self.loss.family.is_least_squares:
            return narrow._least_squares[0].freedom(used, size)
        grams = narrow.loss.information(self.loss.eta(coefficients))
        return Quadratic(grams, narrow.penalty).freedom(used, size)

    def _by_bends(self, sizes: Floats) -> Floats | None:
        """Only the Gaussian lasso's path is made of straight pieces."""
        loss, (rows, width) = self.loss, self.loss.values.shape
        is_lasso = loss.family.is_least_squares and self.penalty.mix == 1
        is_small = width <= _BENT_COLUMNS if self.moments else rows <= _BENT_ROWS
        if not (is_lasso and is_small and len(sizes) >= STEPS):
            return None
        if self.moments:
            return lasso_path(Formed(self.moments[0]), self.moments[1], self.penalty, sizes, width)
        crossed, rank = loss.sums(loss.weights * loss.y), min(rows, width)
        moments = Unformed(loss.values, self._single, loss.weights)
        return lasso_path(moments, crossed, self.penalty, sizes, rank)

    @cached_property
    def _singly(self) -> list["Penalised"]:
        """The problem of each sample alone."""
        if len(self.loss.weights) == 1:
            return [self]
        pairs = zip(self.loss.weights[:, None], self.penalty.reach[:, None], strict=True)
        return [
            Penalised(replace(self.loss, weights=weights), self.penalty._replace(reach=reach))
            for weights, reach in pairs
        ]

    def _between(self, high: float, low: float) -> Floats:
        """The penalties to pass through, so that each fit starts near its end."""
        high = min(high, self._highest)
        if low >= _STRIDE * high:
            return np.empty(0)
        strides = min(40, int(np.ceil(np.log(low / high) / np.log(_STRIDE))))
        return np.geomspace(high, low, strides + 1)[1:-1]

    @property
    def _is_wide(self) -> bool:
        return self.moments is None and is_wide(len(self.loss.y), self.penalty.applies.sum())

    @cached_property
    def _null(self) -> Floats:
        """The fit of the unpenalised columns alone."""
        found, is_free = np.zeros(self.penalty.reach.shape), ~self.penalty.applies
        if self.moments is not None:
            return self._least_squares[0].minimum(self.moments[1], np.inf, found)
        free, family = self._on(is_free), self.loss.family
        loss, guess = free.loss, family.first_guess(self.loss.y)
        # As in R: weighted least squares on a predictor guessed from the responses.
        score, information = family.derivatives(loss.y, guess, None)
        working = score + information * (guess if loss.offset is None else guess - loss.offset)
        quadratic = Quadratic(loss.information(guess), free.penalty)
        own = quadratic.minimum(loss.sums(loss.weights * working), np.inf, found[:, is_free])
        if not family.is_least_squares:
            own = ProximalNewton(loss, free.penalty, rough=False).settle(own, np.inf)
        found[:, is_free] = own
        return found

    @cached_property
    def _highest(self) -> float:
        """The least penalty at which every sample's penalised coefficients are all zero."""
        if self.moments is None:
            pulls = self._pulls(self.loss.eta(self._null))
        else:
            grams, crossed = self.moments
            pulls = np.abs(crossed - (self._null[:, None] @ grams)[:, 0]) * self.penalty.reach
        largest = np.nan_to_num(pulls[:, self.penalty.applies]).max(initial=0)
        return float(largest) / self.penalty.mix

    def _pulls(self, eta: Floats, rough: bool = False) -> Floats:
        """How hard each scaled column is drawn away from its present coefficient."""
        scores, values, unit = self.loss.scores(eta), self.loss.values, 1.0
        if rough:  # The time goes in reading the matrix, and half as many bytes will do.
            unit = np.fmax.reduce(np.abs(scores), axis=None) or 1.0
            scores, values = (scores / unit).astype(np.float32), self._single
        sums = scores.reshape(-1, len(values)) @ values
        return np.abs(sums, out=sums).reshape(*eta.shape[:-1], -1) * (self.penalty.reach * unit)

    @cached_property
    def _single(self) -> np.ndarray:
        return self.loss.values.astype(np.float32, order="C")

    def _on(self, columns: Bools) -> "Penalised":
        applies, reach, mix = self.penalty
        loss = replace(self.loss, values=self.loss.values[:, columns])
        return Penalised(loss, Penalty(applies[columns], reach[:, columns], mix))

    def _each_on(self, columns: Ints) -> "Penalised":
        """Each sample on its own columns, with the unpenalised ones in the same places."""
        applies, reach, mix = self.penalty
        loss = replace(self.loss, values=self.loss.values.T[columns].mT)
        penalty = Penalty(applies[columns[0]], np.take_along_axis(reach, columns, axis=1), mix)
        return Penalised(loss, penalty)

    def _by_stretches(self, sizes: Floats, start: Floats, rough: bool) -> Floats:
        """Solves on the columns likeliest to be needed, and then checks all the others."""
        applies, _, mix = self.penalty
        found, used = np.zeros((len(start), len(sizes), len(applies))), np.zeros_like(start, bool)
        last, pulls, done = start, self._pulls(self.loss.eta(start), rough), 0
        while done < len(sizes):
            stretch = sizes[done : done + _STRETCH]
            room = max(40, len(self.loss.y) // 5) + 4 * np.count_nonzero(last, axis=1).max() // 3
            columns = _likeliest(pulls, used | (last != 0), room, applies)
            if len(start) > 1 and columns.size * columns.shape[1] > _GRAM_CELLS:
                for index, one in enumerate(self._singly):
                    found[index, done:] = one._by_stretches(sizes[done:], last[[index]], rough)
                break
            np.put_along_axis(used, columns, True, axis=1)
            narrow = self._each_on(columns)
            own = narrow._along(stretch, np.take_along_axis(last, columns, axis=1), rough)
            each = self._pulls(narrow.loss.eta(own.swapaxes(0, 1)), rough)
            each /= mix * stretch[:, None, None]
            lacking = (each > 1 + (1e-5 if rough else 1e-8)) & ~used
            good = int(np.r_[lacking.any(axis=(1, 2)), True].argmax())
            np.put_along_axis(found[:, done : done + good], columns[:, None], own[:, :good], axis=2)
            done += good
            last = found[:, done - 1] if done else last
            if good < len(stretch):
                pulls, used = each[-1], used | lacking.any(axis=0)
            else:
                pulls, used = 2 * each[-1] - each[len(each) // 2], np.zeros_like(used)
        return found

    @cached_property
    def _rotated(self) -> tuple["Penalised", Floats]:
        """The same ridge problem on no more columns than rows, and those as sums of the rows."""
        values, (applies, reach, _) = self.loss.values, self.penalty
        scaled, free = values * (reach[0] * applies), np.count_nonzero(~applies)
        squares, axes = np.linalg.eigh(scaled @ scaled.T)
        is_real = squares > 1e-12 * squares[-1]
        axes, lengths = axes[:, is_real], np.sqrt(squares[is_real])
        loss = replace(self.loss, values=np.c_[values[:, ~applies], axes * lengths])
        reach = np.r_[reach[0, ~applies], np.ones(len(lengths))][None]
        penalty = Penalty(np.arange(reach.size) >= free, reach, 0)
        return Penalised(loss, penalty), (axes / lengths).T

    def _by_rotation(self, sizes: Floats, rough: bool) -> Floats:
        narrow, back = self._rotated
        own = narrow.path(sizes, rough)[0]
        found = own[:, narrow.penalty.applies] @ back @ self.loss.values
        found *= self.penalty.reach**2
        found[:, ~self.penalty.applies] = own[:, ~narrow.penalty.applies]
        return found[None]

    def _along(self, sizes: Floats, start: Floats, rough: bool) -> Floats:
        if self.loss.family.is_least_squares:
            quadratic, crossed = self._least_squares
            return quadratic.path(crossed, sizes, start, rough)
        found = np.empty((len(start), len(sizes), start.shape[1]))
        newton = ProximalNewton(self.loss, self.penalty, rough)
        for step, size in enumerate(sizes):
            guess = onward(found, sizes, step) if step else start
            found[:, step] = newton.settle(np.where(np.isnan(guess), 0, guess), size)
        return found

    @cached_property
    def _least_squares(self) -> tuple[Quadratic, Floats]:
        loss = self.loss
        if self.moments:
            return Quadratic(self.moments[0], self.penalty), self.moments[1]
        crossed = loss.sums(loss.weights * loss.y)
        return Quadratic(loss.information(loss.y), self.penalty), crossed


def _likeliest(pulls: Floats, needed: Bools, least: int, applies: Bools) -> Ints:
    """As many columns for each sample: the unpenalised ones, and then the others in order."""
    needed, total = needed | ~applies, len(applies)
    count = min(total, max(least, needed.sum(axis=1).max()))
    columns = np.argpartition(np.where(needed, -np.inf, -pulls), count - 1, axis=1)[:, :count]
    return np.sort(columns + total * applies[columns], axis=1) % total
