"""Ridge, lasso and elastic-net fits along a path of penalties, for several samples at once."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evalspec.arrays import Bools, Floats
from evalspec.factored import selected
from evalspec.solvers.elastic_net import Descent, ElasticNet, Quadratic
from evalspec.solvers.proximal import Loss, ProximalNewton
from evalspec.solvers.ridge import Ridge

STEPS = 100
_STRIDE = 0.6  # A penalty is approached from above, by at most this factor at a time.
_WIDE_STRIDE = 0.8  # A longer one would bring most of a wide problem's columns into play.
_MOST_STRIDES = 40


def is_wide(rows: float, columns: int) -> bool:
    """Whether the columns are so many that their Gram matrix should never be formed."""
    return columns > max(128, rows)


@dataclass(frozen=True, eq=False)
class Penalised:
    """A loss plus a penalty of any size.

    A Gaussian response has had its offset taken away, and its samples' X′WX and X′Wy may be given
    as `moments`. No unpenalised column may be aliased with others.
    """

    loss: Loss
    net: ElasticNet
    moments: tuple[Floats, Floats] | None = None

    def grid(self) -> Floats:
        """Falling penalties for the first sample, from one that leaves nothing to almost none."""
        rows, mix = np.count_nonzero(self.loss.weights[0]), self.net.mix
        columns = np.count_nonzero(self.net.inverse_scale[0])
        ratio = 1e-4 if rows > columns else 1e-2
        # The ridge part is weighed against the information, and not against the response's size.
        information = self.loss.variances[0]
        if mix == 0 or not self._highest:
            high = 1e3 * information * max(1, columns / rows)
            return np.geomspace(high, ratio / 10 * information, STEPS)
        low = ratio * min(self._highest, information / (1 - mix) if mix < 1 else np.inf)
        # A hair higher, so that rounding lets no column in at the first step.
        return np.geomspace(self._highest * (1 + 1e-12), low, STEPS)

    def path(self, penalties: Floats, rough: bool = False) -> Floats:
        """Samples × falling penalties × columns; NaN where a fit does not converge.

        A `rough` fit is good to about four digits. Any other is exact but for rounding.
        """
        is_gaussian, every = self.loss.family.is_least_squares, penalties
        if self.net.mix:
            stride = _WIDE_STRIDE if self._is_wide else _STRIDE
            highs = np.minimum(np.r_[np.inf, penalties[:-1]], self._highest)
            gaps = np.c_[highs, penalties][penalties < stride * highs].tolist()
            passed = (_between(high, low, stride) for high, low in gaps)
            every = np.unique(np.concatenate([penalties, *passed]))[::-1]
        elif self._is_wide:
            return np.concatenate([each._by_rotation(penalties, rough) for each in self._singly])
        elif is_gaussian:
            return Ridge(self._quadratic.matrices, self.net).path(self._quadratic.responses, every)
        is_wanted = np.isin(every, penalties)
        path = (self._by_descent if is_gaussian else self._by_newton)(every, rough | ~is_wanted)
        return path if is_wanted.all() else path[:, is_wanted]

    def df(self, coefficients: Floats, penalty: float) -> Floats:
        """The effective degrees of freedom of each sample's fit: the trace of its hat matrix."""
        is_penalised, inverse_scale, mix = self.net
        is_active = np.where(is_penalised & (mix > 0), coefficients, inverse_scale) != 0
        if mix == 1:
            return is_active.sum(axis=1).astype(float)
        if self._is_wide and len(is_active) > 1:
            pairs = zip(self._singly, coefficients[:, None], strict=True)
            return np.concatenate([each.df(fit, penalty) for each, fit in pairs])
        narrow = replace(self, net=self.net._replace(inverse_scale=inverse_scale * is_active))
        if self._is_wide:
            narrow = self._on(is_active[0]) if mix else self._rotated[0]
        if self.moments:
            grams = self.moments[0]
        else:
            grams = narrow.loss.grams.weighted(self.loss.information(self._linear(coefficients)))
        return Ridge(grams, narrow.net).df(penalty * (1 - mix))

    def _by_descent(self, penalties: Floats, is_rough: Bools) -> Floats:
        start, every = np.zeros(self.net.inverse_scale.shape), np.ones(len(self.loss.weights), bool)
        descent = Descent(self.net, self.loss.columns if self._is_wide else None)
        return descent.path(self._quadratic, penalties, is_rough, start, every, every)

    def _by_newton(self, penalties: Floats, is_rough: Bools) -> Floats:
        newton = ProximalNewton(self.loss, self.net, self._is_wide)
        path = np.empty((len(penalties), *self._null.shape))
        for step, penalty in enumerate(penalties):
            guess = last = path[step - 1] if step else self._null
            if step > 1:  # The line through the last two fits.
                high, low = penalties[step - 2 : step]
                guess = last + (last - path[step - 2]) * ((low - penalty) / (high - low))
            if np.isnan(guess).any():
                last, guess = np.where(np.isnan(guess), 0, [last, guess])
            path[step] = newton.settle(last, guess, penalty, is_rough[step])
        return path.swapaxes(0, 1)

    @cached_property
    def _is_wide(self) -> bool:
        return self.moments is None and is_wide(len(self.loss.y), self.net.is_penalised.sum())

    @cached_property
    def _quadratic(self) -> Quadratic:
        """A Gaussian loss."""
        loss = self.loss
        if self.moments:
            return Quadratic(*self.moments)
        if self._is_wide:
            return Quadratic(loss.columns[None], loss.weights * loss.y, loss.weights)
        return Quadratic(loss.grams.weighted(loss.weights), loss.weights * loss.y @ loss.values)

    @cached_property
    def _null(self) -> Floats:
        """The fit of the unpenalised columns alone, which no penalty changes."""
        null, is_free = np.zeros(self.net.inverse_scale.shape), ~self.net.is_penalised
        free, family = self._on(is_free), self.loss.family
        loss = free.loss
        if family.is_least_squares:
            grams, crossed, _ = free._quadratic
        else:  # As in R: weighted least squares on a predictor guessed from the responses.
            guess = family.first_guess(loss.y)
            score, information = family.derivatives(loss.y, guess, None)
            working = score + information * (guess if loss.offset is None else guess - loss.offset)
            grams = loss.grams.weighted(loss.weights * information)
            crossed = loss.weights * working @ loss.values
        null[:, is_free] = Ridge(grams, free.net).path(crossed, np.ones(1))[:, 0]
        if not family.is_least_squares:
            newton, start = ProximalNewton(loss, free.net, is_wide=False), null[:, is_free]
            null[:, is_free] = newton.settle(start, start, 1.0, rough=False)
        return null

    @cached_property
    def _highest(self) -> float:
        """The least penalty at which every sample's penalised coefficients are all zero."""
        if self.moments:
            gradients = self.moments[1] - (self._null[:, None] @ self.moments[0])[:, 0]
        else:
            gradients = self.loss.scores(self._linear(self._null)) @ self.loss.values
        scaled = np.abs(gradients * self.net.inverse_scale)[:, self.net.is_penalised]
        return float(np.nan_to_num(scaled).max(initial=0)) / self.net.mix

    def _linear(self, coefficients: Floats) -> Floats:
        return coefficients @ self.loss.values.T

    def _on(self, columns: Bools) -> "Penalised":
        """The problem on some of the columns."""
        is_penalised, inverse_scale, mix = self.net
        net = ElasticNet(is_penalised[columns], inverse_scale[:, columns], mix)
        loss, moments = (
            replace(self.loss, values=selected(self.loss.values, columns.nonzero()[0])),
            self.moments,
        )
        if moments:
            moments = moments[0][:, columns][..., columns], moments[1][:, columns]
        return Penalised(loss, net, moments)

    @cached_property
    def _singly(self) -> list["Penalised"]:
        """The problem of each sample alone."""
        if len(self.loss.weights) == 1:
            return [self]
        pairs = zip(self.loss.weights[:, None], self.net.inverse_scale[:, None], strict=True)
        return [
            Penalised(replace(self.loss, weights=weights), self.net._replace(inverse_scale=scale))
            for weights, scale in pairs
        ]

    @cached_property
    def _rotated(self) -> tuple["Penalised", Floats]:
        """The same ridge problem on no more columns than rows, and those as sums of the rows."""
        values, (is_penalised, inverse_scale, _) = self.loss.values, self.net
        scaled = values * (inverse_scale[0] * is_penalised)
        squares, axes = np.linalg.eigh(scaled @ scaled.T)
        is_real = squares > 1e-12 * squares[-1]
        axes, lengths = axes[:, is_real], np.sqrt(squares[is_real])
        loss = replace(self.loss, values=np.c_[values[:, ~is_penalised], axes * lengths])
        inverse_scale = np.r_[inverse_scale[0, ~is_penalised], np.ones(len(lengths))]
        is_axis = np.arange(len(inverse_scale)) >= np.count_nonzero(~is_penalised)
        return Penalised(loss, ElasticNet(is_axis, inverse_scale[None], 0)), (axes / lengths).T

    def _by_rotation(self, penalties: Floats, rough: bool) -> Floats:
        narrow, back = self._rotated
        rotated = narrow.path(penalties, rough)[0]
        path = rotated[:, narrow.net.is_penalised] @ back @ self.loss.values
        path *= self.net.inverse_scale**2
        path[:, ~self.net.is_penalised] = rotated[:, ~narrow.net.is_penalised]
        return path[None]


def _between(high: float, low: float, stride: float) -> Floats:
    """The penalties to pass through, so that each fit starts near its end."""
    strides = min(_MOST_STRIDES, int(np.ceil(np.log(low / high) / np.log(stride))))
    return np.geomspace(high, low, strides + 1)[1:-1]
