"""The part of a separated fit that has a limit, from the derivatives where its search stopped."""

from typing import NamedTuple

import numpy as np

from evalspec.arrays import Bools, Floats

_FLAT = 1e-7  # In an orthonormal basis, no more information than this is none.
_SETTLED = 1e-4  # A Newton step this short, in standard errors, is at the peak.
_INVOLVED = 1e-4  # A smaller part in a flat direction comes from stopping short of infinity.


class Remainder(NamedTuple):
    inverse_information: Floats  # Zero in the directions that run to infinity.
    is_infinite: Bools  # Of each estimate.


def remainder(score: Floats, information: Floats, to_written: Floats, unit: float) -> Remainder:
    """`unit` is the mean weight of a row."""
    sizes, directions = np.linalg.eigh(np.nan_to_num(information))
    is_flat = sizes <= _FLAT * max(1, sizes[-1])
    half = directions[:, ~is_flat] / np.sqrt(sizes[~is_flat])
    parts = np.linalg.norm(directions[:, is_flat].T @ to_written, axis=0)
    is_infinite = parts > _INVOLVED * np.linalg.norm(to_written, axis=0)
    has_settled = np.linalg.norm(score @ half) < _SETTLED * np.sqrt(unit)
    return Remainder(half @ half.T, is_infinite | (not (has_settled and is_flat.any())))
