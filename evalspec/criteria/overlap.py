"""How sure a mean of forecast losses is, when forecasts from neighbouring origins overlap."""

import numpy as np

from evalspec.arrays import Floats

_LASTING = 1.645  # Standard errors of an autocorrelation: one-sided, at 5%.
_MOST_PERSISTENT = 0.95  # Nearer to 1, the allowance grows without bound.
_FEWEST_DF = 2.0


def variance_over_time(losses: Floats, weights: Floats, horizon: int) -> tuple[float, float]:
    """The variance of the mean of a loss for each time, and its degrees of freedom.

    It is Diebold and Mariano's (1995), with the correction of Harvey, Leybourne and Newbold (1997).
    Alone, that calls up to 15% of ties real at a horizon of 12, so three guards are added. It never
    falls below Bartlett's, it has a degree of freedom only for each `horizon` of times, and losses
    that stay correlated beyond the horizon are also taken as an autoregression.
    """
    n = len(losses)
    if n < 2 * horizon or n < 3:
        return np.nan, np.nan
    shares = weights / weights.sum()
    deviations = shares * (losses - shares @ losses)
    if not (independent := deviations @ deviations) > 0:
        return float(independent), n - 1
    lags = np.arange(1, horizon + 1)
    correlations = np.array([deviations[lag:] @ deviations[:-lag] for lag in lags]) / independent
    within, tapers = correlations[:-1], 1 - lags[:-1] / horizon
    factor = 1 + 2 * max(within.sum(), within @ tapers)
    factor /= (n + 1 - 2 * horizon + horizon * (horizon - 1) / n) / n
    df = (n - 1) / horizon
    if correlations[-1] > _LASTING * np.sqrt((1 + 2 * within @ within) / n):
        # A sample's correlation is too low by about (1 + 3ρ)/n.
        rho = np.clip(correlations[0] + (1 + 3 * correlations[0]) / n, 0, _MOST_PERSISTENT)
        factor, df = max(factor, (1 + rho) / (1 - rho)), min(df, n * (1 - rho) / (1 + rho))
    return float(independent * factor), float(max(_FEWEST_DF, df))
