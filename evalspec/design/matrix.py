"""A design's matrix, centred and scaled by the sample that it was learned from."""

from dataclasses import dataclass, replace

import numpy as np

from evalspec.arrays import Bools, Floats, blocks
from evalspec.design.encoding import Design, Encoding
from evalspec.errors import FitError
from evalspec.expressions.evaluate import Values
from evalspec.resampling.samples import Sample

_BLOCK_CELLS = 2**16
_ROUNDING = 4e-16  # A column that varies by less than this share of its size is constant.


@dataclass(frozen=True, eq=False)
class Matrix:
    """`values` has every row, but nothing in it was learned from a row outside `sample`.

    Over the sample, weighted, each column has mean square 1, and beside an intercept (column 0)
    mean 0. A constant column is all zero.
    """

    encoding: Encoding
    sample: Sample
    values: Floats
    offset: Floats | None
    unseen: Bools
    centres: Floats
    scales: Floats  # Infinite for a constant column.

    @property
    def nbytes(self) -> int:
        return self.values.nbytes

    def on(self, inputs: Values, n: int) -> "Matrix":
        """The same columns for other rows."""
        built = self.encoding.build(inputs, n)
        values = (built.values - self.centres) / self.scales
        return replace(self, values=values, offset=built.offset, unseen=built.unseen)

    def unscale(self, slopes: Floats) -> Floats:
        """Coefficients of these columns, along the last axis, as those of the terms as written."""
        found = slopes / self.scales
        if self.encoding.design.intercept:
            found[..., 0] -= found @ self.centres
        change = self.encoding.to_powers
        return found if change is None else found @ change


def matrix_for(design: Design, sample: Sample) -> Matrix:
    """The matrix that this sample learns. Raises `FitError` where it cannot."""
    return sample.cache.get(("matrix", design.key), lambda: _learn_matrix(design, sample))


def _learn_matrix(design: Design, sample: Sample) -> Matrix:
    encoding = design.learn(sample)
    built = encoding.build(design.inputs, len(sample.rows))
    values, shares = built.values, sample.pick(sample.weights) / sample.weights.sum()

    centres = np.zeros(values.shape[1])
    if design.intercept:
        centres[1:] = (shares @ sample.pick(values))[1:]
        values -= centres
    training = sample.pick(values)
    variances = _mean_squares(training, shares)
    if design.intercept:
        # The rounding error of a large mean must not pass for variation.
        variances[1:] -= (shares @ training)[1:] ** 2
        variances[0] = 1
    if not np.isfinite(variances).all():
        name = encoding.names[np.isfinite(variances).argmin()]
        raise FitError(f"the values of `{name}` are too large to compute with")
    scales = np.sqrt(variances.clip(min=0))
    scales[scales <= _ROUNDING * np.abs(centres)] = np.inf
    values /= scales
    return Matrix(encoding, sample, values, built.offset, built.unseen, centres, scales)


def _mean_squares(values: Floats, shares: Floats) -> Floats:
    step = max(1, _BLOCK_CELLS // max(1, values.shape[1]))
    return np.sum([shares[rows] @ values[rows] ** 2 for rows in blocks(len(values), step)], axis=0)
