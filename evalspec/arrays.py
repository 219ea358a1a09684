"""The array types that the package passes around, and two small tools for them."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.intp]
Bools: TypeAlias = NDArray[np.bool_]


def sums_by(labels: Ints, values: Floats, count: int = 0) -> Floats:
    """The sum of the values under each label. NumPy's annotations say that it is a count."""
    return np.asarray(np.bincount(labels, values, count), dtype=np.float64)


def blocks(count: int, step: int) -> list[slice]:
    """Consecutive slices of `step` items, which together cover `count`."""
    return [slice(start, start + step) for start in range(0, count, step)]
