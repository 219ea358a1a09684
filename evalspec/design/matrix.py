"""A design's matrix, centred and scaled by the sample that it was learned from."""

from dataclasses import dataclass, replace

import numpy as np

from evalspec.arrays import Bools, Floats, Ints, blocks
from evalspec.design.encoding import Design, Encoding
from evalspec.errors import FitError
from evalspec.expressions.evaluate import Values
from evalspec.resampling.samples import Sample
from evalspec.spreading import PASS, in_parts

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
    training: Floats  # The values on the sample's own rows.
    offset: Floats | None
    unseen: Bools
    centres: Floats
    scales: Floats  # Infinite for a constant column.

    @property
    def nbytes(self) -> int:
        return self.values.nbytes + self.training.nbytes * (self.training is not self.values)

    @property
    def ranges(self) -> Floats:
        return np.ptp(self.training, axis=0)

    @property
    def is_coded(self) -> Bools:
        """The columns that, before their standardising, held only 0 and ±1."""
        return are_codes(self.training, self.centres, self.scales)

    def on(self, inputs: Values, n: int) -> "Matrix":
        """The same columns for other rows."""
        built = self.encoding.build(inputs, n)
        restate(built.values, self.centres, self.scales)
        return replace(self, values=built.values, offset=built.offset, unseen=built.unseen)

    def part(self, columns: Ints, sample: Sample) -> "Matrix":
        """Some of the columns as they are, for another sample to fit."""
        values = self.values[:, columns]
        return replace(self, sample=sample, values=values, training=sample.pick(values))

    def unscale(self, slopes: Floats) -> Floats:
        """Coefficients of these columns, along the last axis, as those of the terms as written."""
        if self.encoding.design.standardised:
            return slopes * np.isfinite(self.scales)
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
    training, centres, scales = standardise(values := built.values, sample, design.intercept)
    check_scales(scales, encoding)
    return Matrix(encoding, sample, values, training, built.offset, built.unseen, centres, scales)


def standardise(values: Floats, sample: Sample, intercept: bool) -> tuple[Floats, Floats, Floats]:
    """Changes the columns in place. Gives the sample's rows of them, their centres and scales."""
    training, shares = sample.pick(values), sample.pick(sample.weights) / sample.total_weight
    centres, scales = np.zeros(values.shape[1]), np.ones(values.shape[1])
    own = slice(intercept, None)
    every = blocks(len(scales[own]), step := max(1, _BLOCK_CELLS // len(shares)))

    def of_part(part: slice) -> None:
        for some in every[part]:
            found = _standardise(training[:, own][:, some], shares, intercept)
            centres[own][some], scales[own][some] = found

    in_parts(of_part, len(every), 2 * PASS * step * len(shares))
    if training is not values:
        restate(values, centres, scales)
    return training, centres, scales


def check_scales(scales: Floats, encoding: Encoding) -> None:
    if np.isnan(scales).any():
        name = encoding.names[np.isnan(scales).argmax()]
        raise FitError(f"the values of `{name}` are too large to compute with")


def are_codes(values: Floats, centres: Floats, scales: Floats) -> Bools:
    each = zip(values.T, np.nan_to_num(scales, posinf=0), centres, strict=True)
    written = (column * scale + centre for column, scale, centre in each)
    return np.array([np.isin(column.round(9), (-1, 0, 1)).all() for column in written], bool)


def _standardise(values: Floats, shares: Floats, centred: bool) -> tuple[Floats, Floats]:
    """Changes the columns in place, and gives their centres and scales; NaN for an overflow."""
    centres, drift = np.zeros((2, values.shape[1]))
    if centred:
        centres = shares.dot(values)
        values -= centres
        # The rounding error of a large mean must not pass for variation.
        drift = shares.dot(values)
    variances = shares.dot(np.square(values)) - drift**2
    scales = np.sqrt(np.maximum(variances, 0))
    scales[scales <= _ROUNDING * np.abs(centres)] = np.inf
    values *= 1 / scales
    return centres, np.where(np.isfinite(variances), scales, np.nan)


def restate(values: Floats, centres: Floats, scales: Floats) -> None:
    """Gives other rows, in place, the very arithmetic that the training rows had."""
    values -= centres
    values *= 1 / scales


def frozen_like(model: Design, design: Design, sample: Sample) -> Design:
    """The design, with the bases and scales of all the rows if the model's are kept."""
    if model.frozen is None:
        return design
    root = sample.root
    return root.cache.get(
        ("frozen", design.key), lambda: replace(design, frozen=design.learn(root))
    )
