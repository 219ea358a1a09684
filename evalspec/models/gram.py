"""Weighted cross-products of one matrix for many samples at once."""

from functools import cached_property

import numpy as np

from evalspec.arrays import Bools, Floats
from evalspec.resampling.samples import Sample, Samples
from evalspec.resampling.units import pairwise_products

_PRODUCT_CELLS = 8_000_000  # 64 MB.
_BLOCK_CELLS = 2**17
# Cholesky alone would accept a fifth of the folds that are exactly singular.
LEAST_EIGENVALUE = 1e-6


class Grams:
    """Computes A′WA for the matrix A, which must be finite."""

    def __init__(self, values: Floats) -> None:
        self.values = values
        self.nbytes = self.bytes_for(*values.shape)
        self._keeps_products = self.nbytes > values.nbytes

    @staticmethod
    def bytes_for(n: int, width: int) -> int:
        """Those of the matrix, and of its columns' pairwise products where they are few enough."""
        products = n * width * (width + 1) // 2
        return 8 * (n * width + products * (width <= 100 and products <= _PRODUCT_CELLS))

    def weighted(self, weights: Floats) -> Floats:
        """One Gram matrix for each row of `weights`."""
        if self._keeps_products and len(weights) > 3:
            return (weights @ self._products.T)[:, self._pair_numbers]
        n, width = self.values.shape
        if 0 < width <= 2 * len(weights) and width <= 100 and len(weights) > 3:
            # So many samples repay making the products anew, a block of rows at a time.
            step = max(256, _BLOCK_CELLS // width**2)
            blocks = (slice(start, start + step) for start in range(0, n, step))
            sums = np.zeros((len(weights), width * (width + 1) // 2))
            for rows in blocks:
                sums += weights[:, rows] @ _products_of(self.values[rows]).T
            return sums[:, self._pair_numbers]
        return np.stack([weighted_gram(self.values, each) for each in weights])

    def of(self, samples: Samples) -> Floats:
        """A fold's Gram matrix is its base's, less that of the rows which it leaves out."""
        if samples.drawn is not None:
            return self.weighted(samples.weights)
        total, removed = self.total(samples.base), samples.removed
        if removed is None:
            return np.broadcast_to(total, (len(samples), *total.shape))
        rows = self.values.take(removed.positions, axis=0)
        rows *= np.sqrt(samples.base.weights[removed.positions])[:, None]
        parts = (rows[removed.part(index)] for index in range(len(removed)))
        return total - np.stack([part.T @ part for part in parts])

    def total(self, sample: Sample) -> Floats:
        return sample.cache.get(self, lambda: weighted_gram(self.values, sample.weights))

    @cached_property
    def _products(self) -> Floats:
        return _products_of(self.values)

    @cached_property
    def _pair_numbers(self) -> np.ndarray:
        return pair_numbers(self.values.shape[1])


def _products_of(values: Floats) -> Floats:
    return pairwise_products(np.ascontiguousarray(values.T))


def pair_numbers(width: int) -> np.ndarray:
    """Where each entry of a symmetric matrix stands in the order of `triu_indices`."""
    numbers = np.empty((width, width), dtype=np.intp)
    first, second = np.triu_indices(width)
    numbers[first, second] = numbers[second, first] = np.arange(len(first))
    return numbers


def weighted_gram(values: Floats, weights: Floats) -> Floats:
    """A′WA, in blocks of rows that fit the CPU's cache."""
    width = values.shape[1]
    gram = np.zeros((width, width))
    step = max(1024, _BLOCK_CELLS // max(1, width))
    for start in range(0, len(values), step):
        block, own = values[start : start + step], weights[start : start + step]
        if own.min() < 0:
            gram += (block.T * own) @ block
        else:
            # A matrix times its own transpose takes BLAS half the work.
            block = block if (own == 1).all() else block * np.sqrt(own)[:, None]
            gram += block.T @ block
    return gram


def is_regular(grams: Floats, least: float = LEAST_EIGENVALUE) -> Bools:
    """Which Gram matrices, in an orthonormal basis, can be solved without losing digits."""
    # Near a multiple of the identity, as most are, the eigenvalues are near that multiple.
    width = grams.shape[-1]
    size = np.einsum("bii->b", grams) / max(1, width)
    spread = np.sqrt((np.einsum("bij,bij->b", grams, grams) - width * size**2).clip(min=0))
    regular = size - spread > least * np.maximum(1, size + spread)
    if width and (doubtful := ~regular & np.isfinite(spread)).any():
        values = np.linalg.eigvalsh(grams[doubtful])
        regular[doubtful] = values[:, 0] >= least * np.maximum(1, values[:, -1])
    return regular | (width == 0)
