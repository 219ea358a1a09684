"""The Wald test that several sums of a fit's coefficients are all zero."""

from dataclasses import dataclass

import numpy as np

from evalspec.arrays import Floats, Ints, blocks
from evalspec.factored import gathered, mixed, row_squares, selected
from evalspec.factored.triangles import orthonormalised
from evalspec.learners.fit import Fit
from evalspec.learners.inference import Inference
from evalspec.resampling.samples import RowSets
from evalspec.results.common import Uncertainty, finite
from evalspec.statements.fit.result import JointTest

_SINGULAR = 1e-13  # A sum with less of its variance its own repeats the others.
# Residuals that are enlarged for their leverage err on the large side, which makes up for some of
# the noise. Set by benchmarks/joint_tests.py.
_SLACK = 1.15
_CELLS = 2**21  # Of the rows that are gathered at once.


@dataclass(frozen=True)
class Wald:
    fitted: Fit
    inference: Inference
    uncertainty: Uncertainty
    as_in_r: bool  # Under `se = …`, which takes the covariance as known up to its scale.

    @property
    def is_corrected(self) -> bool:
        """Whether the covariance is a sandwich, whose own noise a joint test allows for."""
        return not (self.as_in_r or self.uncertainty.is_classical)

    def of(self, used: Ints, contrasts: Floats) -> JointTest:
        """`contrasts` is sums × the estimates at `used`.

        A sandwich on few rows or groups is noisy in every direction, so the usual F rejects far
        too often. The default is Hotelling's T², as in Pustejovsky and Tipton (2018).
        """
        from scipy.special import chdtrc, fdtrc

        df = len(contrasts)
        covariance = contrasts @ self.uncertainty.covariance[np.ix_(used, used)] @ contrasts.T
        sums = contrasts @ self.inference.estimates[used]
        if (whitened := whiten(covariance, sums[:, None])) is None:
            return JointTest(df)
        wald, scale = float((whitened**2).sum()), 1.0
        residual = self._residual_df(used, contrasts, covariance)
        if df > 1 and self.is_corrected:
            wishart = self._wishart_df(used, contrasts)
            scale = 1 - (df - 1) / wishart
            # Shocks that the rows of a time share are known only as well as each interval says.
            times = self.fitted.sample.rows.times
            shares_times = times is not None and times.max() + 1 < len(times)
            residual = min(wishart - df + 1, residual if shares_times else self.inference.df)
        if not residual > 0:
            return JointTest(df)
        if np.isinf(residual):
            return JointTest(df, wald, finite(chdtrc(df, wald)))
        return JointTest(df, wald / df, finite(fdtrc(df, residual, scale * wald / df)), residual)

    def _residual_df(self, used: Ints, contrasts: Floats, covariance: Floats) -> float:
        uncertainty = self.uncertainty
        if uncertainty.each_df is None:
            return float(uncertainty.df)
        if uncertainty.is_classical:
            directions = np.linalg.eigh(covariance).eigenvectors.T @ contrasts
            each = self.inference.df_of_sums(self._widened(used, directions))
            if each is not None:
                return _pooled(each)
        return uncertainty.df_of(self._widened(used, contrasts))

    def _widened(self, used: Ints, contrasts: Floats) -> Floats:
        wide = np.zeros((len(contrasts), len(self.inference.estimates)))
        wide[:, used] = contrasts
        return wide

    def _wishart_df(self, used: Ints, contrasts: Floats) -> float:
        """Of the Wishart matrix that varies as much as the sandwich of these sums does."""
        inference, rows, df = self.inference, self.fitted.sample.rows, len(contrasts)
        groups = None if "group" in inference.allows_for else rows.declared_groups
        groups = groups if groups is not None and groups.any() else None
        most = np.inf if groups is None else float(groups.max())
        if working := inference.working_regression:
            directions = np.linalg.qr(working.to_estimates[:, used] @ contrasts.T).Q
            loadings, kurtosis = mixed(working.basis, directions), 1
        elif groups is None and (influence := inference.influence) is not None:
            # These hold the errors too, whose fourth powers average three.
            loadings = orthonormalised(mixed(selected(influence, used), contrasts.T))[0]
            kurtosis = 3
        else:
            return most
        if groups is None:
            variance = 2 * (row_squares(loadings) ** 2).sum() / kurtosis
        else:
            variance = _variance_over(groups, loadings)
        return min(most, float(_SLACK * inference.telling_share * df * (df + 1) / variance))


def whiten(covariance: Floats, values: Floats) -> Floats | None:
    """The values in coordinates of unit covariance. None where it is singular or unknown."""
    from scipy.linalg import solve_triangular

    errors = np.sqrt(covariance.diagonal())
    if not (errors > 0).all() or not np.isfinite(covariance).all():
        return None
    try:
        root = np.linalg.cholesky(covariance / np.outer(errors, errors))
    except np.linalg.LinAlgError:
        return None
    if root.diagonal().min() ** 2 < _SINGULAR:
        return None
    return np.asarray(solve_triangular(root, values / errors[:, None], lower=True))


def _variance_over(groups: Ints, loadings: Floats) -> float:
    """The summed variances of a grouped sandwich's entries, were the errors all alike."""
    sets = RowSets.by_label(np.arange(len(groups)), groups, int(groups.max()) + 1)
    sizes, width, total = np.diff(sets.bounds), loadings.shape[1], 0.0
    for size in np.unique(sizes).tolist():
        alike = np.flatnonzero(sizes == size)
        for some in blocks(len(alike), max(1, _CELLS // max(1, size * width))):
            own = gathered(
                loadings, sets.positions[sets.bounds[alike[some], None] + np.arange(size)]
            )
            products = own @ own.mT if size < width else own.mT @ own
            total += (products**2).sum() + (np.trace(products, axis1=1, axis2=2) ** 2).sum()
    return total


def _pooled(each: Floats) -> float:
    """Fai and Cornelius's (1996) denominator, from those of independent sums, as lmerTest's."""
    if len(each) == 1 or np.isinf(each).all():
        return float(each[0])
    if (each <= 2).any():
        return 2.0
    return float(2 + len(each) / (1 / (each - 2)).sum())
