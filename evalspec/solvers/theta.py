"""Newton steps for the negative binomial's shape θ, given the means."""

import numpy as np

from evalspec.arrays import Floats, Ints, numbered, sums_by

# Counts that are not overdispersed send θ to infinity. Here the model is Poisson's in all but name.
MOST_THETA = 1e6
_SETTLED = 1e-9  # In 1/θ, which is what the fit feels.


class ThetaSteps:
    def __init__(self, y: Floats, weights: Floats) -> None:
        self._y, self._weights = y, weights
        # The gamma functions are slow, and are needed only at the few distinct counts.
        self._values, codes = numbered(y)
        self._frequencies = np.stack([sums_by(codes, each) for each in weights])

    def step(self, theta: Floats, mu: Floats, samples: Ints | slice) -> tuple[Floats, Floats]:
        """The next θ for each of these samples, and how far it is from the last."""
        from scipy.special import zeta

        t, weights, frequencies = theta[:, None], self._weights[samples], self._frequencies[samples]
        total = mu + t
        gap = (mu - self._y) / total
        score = _dot(frequencies, _count_scores(self._values, t))
        score += _dot(weights, _mean_scores(gap, mu, t))
        curvature = _dot(frequencies, zeta(2, self._values + t) - zeta(2, t))
        curvature += _dot(weights, (mu / t - gap) / total)

        # In log θ, where the likelihood is closer to a parabola.
        score, curvature = theta * score, theta**2 * curvature + theta * score
        move = np.where(curvature < 0, -score / curvature, np.sign(score)).clip(-2, 2)
        following = np.minimum(theta * np.exp(move), MOST_THETA)
        change = np.abs(following - theta) / theta / np.maximum(1, theta)
        return following, np.where(change < _SETTLED, 0, change)


def log_theta_scores(y: Floats, mu: Floats, theta: Floats) -> Floats:
    """Each row's score with respect to log θ."""
    return theta * (_count_scores(y, theta) + _mean_scores((mu - y) / (mu + theta), mu, theta))


def _count_scores(y: Floats, theta: Floats) -> Floats:
    from scipy.special import digamma

    return digamma(y + theta) - digamma(theta)


def _mean_scores(gap: Floats, mu: Floats, theta: Floats) -> Floats:
    return gap - np.log1p(mu / theta)


def _dot(left: Floats, right: Floats) -> Floats:
    return np.einsum("bi,bi->b", left, right)
