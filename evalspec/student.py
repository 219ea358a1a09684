"""Student's t distribution, which with infinite degrees of freedom is the normal.

SciPy is imported late, since a job without intervals need not wait for it.
"""

from typing import Any

import numpy as np

from evalspec.arrays import Floats


def critical(df: Floats | float, level: float) -> Any:
    """How many standard errors an interval at this level reaches on each side."""
    from scipy.special import stdtrit

    return stdtrit(df, (1 + level) / 2)


def two_sided_p(df: Floats | float, statistic: Floats | float) -> Any:
    from scipy.special import stdtr

    return 2 * stdtr(df, -np.abs(statistic))
