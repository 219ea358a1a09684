"""The scale of a response, which neither codes for missing values nor rounding error may set."""

import numpy as np

from evalspec.arrays import Floats

_VAST = 1e9  # A size that may be a file's code for a missing value, whatever the other rows hold.
_SPECK = 1e-3  # Sums of up to 1e12 leave less rounding error than this.
_FEW_BITS = 20  # Fewer than single precision keeps.


def usual_size(y: Floats) -> float:
    """One that few distinct responses pass, so that a code counts once in however many rows."""
    sizes = np.unique(np.abs(y[np.abs(y) < _VAST]))
    return float(np.quantile(sizes, 0.95, method="lower")) if len(sizes) else 0.0


def residue_in(y: Floats) -> float:
    """How far from 0 cancellation has left the zeros, as of a bill less its payments.

    Such specks have few binary digits, where measurements in small units have them all.
    """
    sizes = np.abs(y[y != 0])
    amounts = sizes[sizes >= _SPECK]
    if not 0 < len(amounts) < len(sizes):
        return 0.0
    specks = sizes[sizes < min(_SPECK, 1e-8 * float(np.median(amounts)))]
    digits = np.frexp(specks)[0] * 2**_FEW_BITS
    short = specks[np.abs(digits - digits.round()) < 1e-6]  # A file may keep only 15 digits.
    return 2 * float(short.max()) if 2 * len(short) > len(specks) else 0.0


def spread_of(deviations: Floats, rounding: float) -> float:
    """Their median. If most are ties or rounding error, a low one of the rest: many may be vast."""
    if (spread := float(np.median(deviations))) > rounding:
        return spread
    others = deviations[deviations > rounding]
    return float(np.quantile(others, 0.1, method="lower")) if len(others) else spread or 1.0
