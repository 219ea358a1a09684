"""Cox's partial likelihood on one sample: its derivatives, its rows' scores and its check."""

from collections.abc import Callable
from typing import Any

import numpy as np

from evalspec.arrays import Bools, Floats, Ints, numbered, sums_by
from evalspec.factored import Factored, less, of_products, summed
from evalspec.metrics.survival import kaplan_meier
from evalspec.solvers.maximise import Derivatives, positive_inverse, positive_solution

_FAR = 300.0  # Of a linear predictor. A ratio of two such risks is still finite.


class PartialLikelihood:
    """Rows come sorted as `solvers/risk_sets` needs them, and `x` is columns × rows."""

    def __init__(
        self,
        x: Floats,
        offset: Floats | float,
        strata: Ints,
        times: Floats,
        events: Bools,
        counts: Floats,
        weights: Floats,
    ) -> None:
        from evalspec.solvers.risk_sets import RiskSets

        self.sets = RiskSets.of(strata, times, events.astype(float), counts, weights)
        self.event_weights = weights * self.sets.events
        # It is taken from every predictor, which changes no ratio.
        self.shift = offset if isinstance(offset, float) else float(offset.mean())
        self._x, self._offset = x, offset - self.shift
        self._strata = strata
        self._times, self._counts, self._weights = times, counts, weights

    def _risks(self, point: Floats) -> tuple[Floats, Floats, Floats]:
        """Each row's predictor and weighted risk, and the total risk at each step."""
        eta = point @ self._x
        eta += self._offset
        if eta @ eta > _FAR**2:
            eta = eta.clip(-_FAR, _FAR)
        risks = np.exp(eta)
        risks *= self._weights
        return eta, risks, self.sets.totals(risks[None])[0]

    def _expected(self, risks: Floats, hazards: Floats) -> Floats:
        """Each row's expected number of events."""
        return risks * self.sets.exposures(hazards[None])[0]

    def hazards(self, point: Floats) -> Floats:
        """The baseline hazard at each step."""
        return self.sets.weights / self._risks(point)[2]

    def log_densities(self, point: Floats) -> Floats:
        """Each row's part of the full likelihood, with the baseline hazard at its best."""
        eta, risks, totals = self._risks(point)
        at_own_time = self._tie_means(np.log(totals))
        expected = self._expected(risks, self.sets.weights / totals)
        return self.event_weights * (eta - at_own_time) - expected

    def _tie_means(self, values: Floats) -> Floats:
        """From the steps to the rows: the mean over the steps at each row's own time."""
        ties = (1 - self.sets.in_tie).cumsum().astype(np.intp) - 1
        of_step = ties[self.sets.lasts]
        steps = np.bincount(of_step, minlength=ties[-1] + 1).clip(min=1)
        return (sums_by(of_step, values, len(steps)) / steps)[ties]

    def resampler(self, point: Floats, tolerances: Floats) -> Callable[[Floats], Floats]:
        """From the peak of these rows, finds that of each resample; NaN where it is irregular."""
        from evalspec.solvers.compiled import contiguous
        from evalspec.solvers.risk_sets import resampled_moves

        inverse = positive_inverse(self.derivatives(point).information)[0]
        x, influence = contiguous(self._x), contiguous(inverse @ self.scores(point).T)
        risks, strata = np.exp(self._risks(point)[0]), contiguous(self._strata, np.intp)

        def peaks(drawn: Floats) -> Floats:
            rest = map(
                contiguous, (self._times, self.sets.events, self._weights, drawn, tolerances)
            )
            return point + resampled_moves(x, risks, influence, strata, *rest)

        return peaks

    def derivatives(self, point: Floats, scale: Floats | float = 1.0) -> Derivatives:
        """`scale` multiplies each step's part of the information, and nothing else holds then."""
        (eta, risks, totals), x, weights = self._risks(point), self._x, self.sets.weights * scale
        expected = self._expected(risks, weights / totals)
        information = (x * expected) @ x.T
        information -= self._mean_products(risks, weights / totals**2)
        return Derivatives(
            float(self.event_weights @ eta - weights @ np.log(totals)),
            x @ (self.event_weights - expected),
            information,
        )

    def _mean_products(self, risks: Floats, factors: Floats) -> Floats:
        """The sum over the steps of each one's factor, times the products of its totals."""
        x: Any = self._x * risks
        if not isinstance(x, Factored):
            totals = self.sets.totals(x)
            return (totals * factors) @ totals.T
        from evalspec.solvers.risk_products import sparse_products

        split, found = x.sparse.shape[1], np.empty((len(x), len(x)))
        found[:split, :split] = sparse_products(self.sets, x.sparse, factors)
        found[:, split:] = x @ self.sets.exposures(self.sets.totals(x.dense.T) * factors).T
        found[split:] = found[:, split:].T
        return found

    def scores(
        self, point: Floats, scale: Floats | None = None, rows: Ints | None = None
    ) -> Floats:
        """Rows × columns: the weighted score residuals, each time's part multiplied by `scale`.

        `rows` says where each row is to stand.
        """
        from evalspec.solvers.compiled import contiguous
        from evalspec.solvers.risk_products import by_time, score_residuals

        (_, risks, totals), x, sets = self._risks(point), self._x.T, self.sets
        scale = np.ones(len(risks)) if scale is None else scale
        hazards, observed = sets.weights / totals * scale[sets.lasts], self.event_weights * scale
        by_row = np.array([risks, observed - self._expected(risks, hazards), observed, 0 * risks])
        shares = 1 / (totals * np.bincount(sets.lasts)[sets.lasts])
        rest = by_time(sets, hazards / totals, 3), by_time(sets, shares, 2), *sets[:3]
        order = np.arange(len(risks))
        rows, swapped = order if rows is None else rows, by_row[[0, 1, 3, 2]]
        if not isinstance(x, Factored):
            return score_residuals(contiguous(x), order, rows, by_row, *rest)

        def forth(mix: Floats) -> Floats:
            return score_residuals(contiguous(x @ mix), order, rows, by_row, *rest)

        def back(pulls: Floats) -> Floats:
            return x.T @ score_residuals(contiguous(pulls), rows, order, swapped, *rest)

        return of_products(x.shape, forth, back)

    def trend_test(self, point: Floats, units: Ints | None) -> Callable[[Floats], dict[str, Any]]:
        """Grambsch and Therneau's (1994) score test that coefficients change with time.

        Time is on the Kaplan-Meier scale, as in R's `cox.zph`. With independent `units`, the
        variance is that of their scores. The function takes the directions to test, as columns.
        """
        from scipy.special import chdtrc

        lasting = kaplan_meier(np.where(self.sets.events, self._times, -self._times), self._counts)
        clock = 1 - np.r_[1, lasting[1]][numbered(self._times)[1]]
        clock -= clock[self.sets.lasts].mean()
        own, crossed, squared = (
            self.derivatives(point, clock[self.sets.lasts] ** power).information
            for power in range(3)
        )
        explained = crossed @ positive_inverse(own)[0]
        scores = less(self.scores(point, clock), self.scores(point), explained.T)
        variance, is_usable = squared - explained @ crossed, np.ptp(clock[self.sets.lasts]) > 0
        if units is not None:
            scores = summed(scores, units)
            variance = scores.T @ scores
        total, count = np.ones(len(scores)) @ scores, len(scores)

        def test(directions: Floats) -> dict[str, Any]:
            score, df = total @ directions, directions.shape[1]
            statistic = np.nan
            if is_usable and count > df:
                own = directions.T @ variance @ directions
                solved, is_regular = positive_solution(own, score)
                solved = solved if is_regular else np.linalg.pinv(own, hermitian=True) @ score
                statistic = score @ solved
            return {"statistic": float(statistic), "df": df, "p": float(chdtrc(df, statistic))}

        return test
