"""Standard errors of rows in time."""

import numpy as np

from evalspec.arrays import Floats
from evalspec.learners.fit import Fit
from evalspec.learners.inference import Inference
from evalspec.results.common import Uncertainty


def newey_west(inference: Inference, fitted: Fit) -> Uncertainty:
    """Bartlett weights, over the scores summed within each time."""
    from statsmodels.stats.sandwich_covariance import S_hac_simple

    n, times = fitted.sample.n, fitted.sample.rows.times
    influence, residuals = inference.influence, inference.score_residuals
    assert times is not None and fitted.parameters is not None
    assert influence is not None and residuals is not None
    firsts = np.flatnonzero(np.diff(times, prepend=-1))
    lag = _andrews_lag(np.add.reduceat(residuals, firsts))
    covariance = S_hac_simple(np.add.reduceat(influence, firsts), lag)
    description = f"Newey-West standard errors with a lag of {lag}"
    # However many rows share them, a few times tell little about the errors.
    df = inference.df if len(firsts) == len(times) else len(firsts) - 1
    return Uncertainty(covariance * n / (n - fitted.parameters), df, description)


def _andrews_lag(residuals: Floats) -> int:
    """Andrews' (1991) rule for the Bartlett kernel, from the residuals' first autocorrelation."""
    rho = (residuals[1:] * residuals[:-1]).sum() / (residuals**2).sum()
    rho = np.clip(np.nan_to_num(rho), -0.97, 0.97)
    alpha = 4 * rho**2 / ((1 - rho) ** 2 * (1 + rho) ** 2)
    return min(len(residuals) - 1, int(1.1447 * (alpha * len(residuals)) ** (1 / 3)))
