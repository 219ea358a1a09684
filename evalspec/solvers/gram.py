"""Weighted cross-products of one matrix for many samples at once."""

from contextlib import suppress
from functools import cached_property, lru_cache

import numpy as np

from evalspec.arrays import Bools, Floats, Ints, blocks, product, take_rows
from evalspec.factored import Factored
from evalspec.resampling.batches import Batch
from evalspec.resampling.samples import RowSets, Sample, Samples
from evalspec.resampling.units import Features, Products, Units, pairwise_products
from evalspec.spreading import in_parts

_PRODUCT_CELLS = 2**21  # More are as slow to read from memory as to make again.
_UNIT_PRODUCT_CELLS = 8_000_000  # A bootstrap's thousands of resamples repay storing more.
_WIDEST = 100  # Columns. Beyond this, each sample's products are quicker to make than to share.
_BLOCK_CELLS = 2**16  # Fits the CPU's cache.
GATHERED_CELLS = 2**23  # The most of a matrix that is copied at once: 64 MB.
_LONG_SET = 1000  # Rows. Shorter sets are quicker together than one by one.
_NARROW = 14  # Columns. Up to here, BLAS's symmetric product is slower than its general one.
# Cholesky alone would accept a fifth of the folds that are exactly singular.
LEAST_EIGENVALUE = 1e-6


class Grams:
    """Computes A′WA for the finite matrix A: `values`, with a `last` column where one is given."""

    def __init__(
        self, values: Floats, last: Floats | None = None, of_all_rows: Floats | None = None
    ) -> None:
        self._values, self._last, self._of_all_rows = values, last, of_all_rows
        self._width = values.shape[1] + (last is not None)
        products = len(values) * self._width * (self._width + 1) // 2
        self._keeps_products = self._width <= _WIDEST and products <= _PRODUCT_CELLS
        self.nbytes = values.nbytes + 8 * len(values) * (last is not None)
        self.nbytes += 8 * products * self._keeps_products

    def weighted(self, weights: Floats, rows: slice = slice(None)) -> Floats:
        """One Gram matrix for each row of `weights`, which are those of these `rows`."""
        count, width = len(weights), self._width
        if isinstance(self._values, Factored):
            return np.stack([_gram_with(self._values, self._last, e, rows) for e in weights])
        if count > 3 and self._keeps_products and width < 4 * count:
            return product(weights, self._products[:, rows].T)[:, pair_numbers(width)]
        columns = self.columns[:, rows]
        if count < 3 or not 0 < width <= min(2 * count + 4, _WIDEST):
            return np.stack([weighted_gram(columns.T, each) for each in weights])
        # So many samples repay making the products anew, a block of rows at a time.
        sums = np.zeros((count, width * (width + 1) // 2))
        for some in blocks(columns.shape[1], max(256, 2 * _BLOCK_CELLS // width**2)):
            sums += weights[:, some] @ pairwise_products(columns[:, some]).T
        return sums[:, pair_numbers(width)]

    def of(self, samples: Samples) -> Floats:
        return samples.cache.get(("moments", self), lambda: self._of(samples))

    def _of(self, samples: Samples) -> Floats:
        """A fold's Gram matrix is its base's, less that of the rows which it leaves out."""
        if samples.drawn is not None:
            return self.weighted(samples.weights)
        total, removed = self.total(samples.base), samples.removed
        if removed is None:
            return np.broadcast_to(total, (len(samples), *total.shape))
        return total - self.within(removed, samples.base.weights)

    def within(self, rows: RowSets, weights: Floats) -> Floats:
        """One Gram matrix for each set of rows."""
        width, count = self._width, self._values.shape[1]
        if isinstance(self._values, Factored):
            sets = map(rows.__getitem__, range(len(rows)))
            return np.stack([_gram_with(self._values, self._last, weights, own) for own in sets])
        if _LONG_SET * len(rows) <= len(rows.positions) <= GATHERED_CELLS // width:
            # The rows that are gathered here serve the folds' predictions too.
            values, own = rows.pick(self._values), rows.pick(weights)
            last = None if self._last is None else rows.pick(self._last)
            parts = map(rows.part, range(len(rows)))
            return np.stack([_gram_with(values, last, own, part) for part in parts])
        # Folds interleave, so together they read each part of the matrix once.
        grams = np.zeros((len(rows), width, width))
        for sets, places, is_real in rows.abreast(
            max(_BLOCK_CELLS // width, 4 * width * len(rows))
        ):
            block = np.empty((width, *places.shape))
            self._values.T.take(places, axis=1, out=block[:count], mode="clip")
            if self._last is not None:
                block[-1] = self._last.take(places)
            grams[sets] += gram_of(block.swapaxes(0, 1), weights.take(places) * is_real)
        return grams

    def total(self, sample: Sample) -> Floats:
        return sample.cache.get(self, lambda: self._total(sample))

    def _total(self, sample: Sample) -> Floats:
        if sample.parent is None and self._of_all_rows is not None:
            return self._of_all_rows
        if sample.parent is None or sample.removed is None:
            return _gram_with(self._values, self._last, sample.weights, slice(None))
        return self._of(Samples(sample.parent, RowSets.of([sample.removed])))[0]

    @cached_property
    def columns(self) -> Floats:
        """A, transposed and contiguous."""
        if self._last is None:
            return np.ascontiguousarray(self._values.T)
        columns = np.empty((self._width, len(self._last)))
        columns[:-1], columns[-1] = self._values.T, self._last
        return columns

    @cached_property
    def _products(self) -> Floats:
        return pairwise_products(self.columns)


class UnitGrams:
    """Computes A′WA for a bootstrap's resamples, from products summed within units beforehand."""

    def __init__(self, units: Units, columns: Floats) -> None:
        self.columns, width = columns, len(columns)  # A, transposed.
        self._products: Features | None = None
        cells = units.count * width * (width + 1) // 2
        self.is_stored = width <= _WIDEST and cells <= _UNIT_PRODUCT_CELLS
        if self.is_stored:
            pairs = zip(*np.triu_indices(width), strict=True)
            self._products = Features(units, (columns[i] * columns[j] for i, j in pairs))
        elif width <= _WIDEST and units.count == units.rows:
            self._products = Products(units, columns)

    def of(self, batch: Batch) -> Floats:
        if self._products is not None:
            return batch.totals(self._products)[:, pair_numbers(len(self.columns))]
        return np.stack([self._of_one(one.counts()[0]) for _, one in batch.parts(1)])

    def _of_one(self, counts: Floats) -> Floats:
        drawn = np.flatnonzero(counts > 0)
        return weighted_gram(take_rows(self.columns.T, drawn), counts[drawn])


@lru_cache(maxsize=16)
def pair_numbers(width: int) -> np.ndarray:
    """Where each entry of a symmetric matrix stands in the order of `triu_indices`."""
    numbers = np.empty((width, width), dtype=np.intp)
    first, second = np.triu_indices(width)
    numbers[first, second] = numbers[second, first] = np.arange(len(first))
    return numbers


def weighted_gram(values: Floats, weights: Floats) -> Floats:
    """Returns A′WA, where W is the diagonal matrix of the weights."""
    if isinstance(values, Factored):
        return np.asarray((values.T * weights) @ values)
    cost = values.shape[1] ** 2
    first, *others = in_parts(lambda rows: _blocked(values[rows], weights[rows]), len(values), cost)
    return sum(others, first)


def _gram_with(values: Floats, last: Floats | None, weights: Floats, rows: slice | Ints) -> Floats:
    """A′WA on some rows, where A is the values and any `last` column."""
    of_values = weighted_gram(values[rows], weights[rows])
    if last is None:
        return of_values
    gram, weighted = np.empty(np.add(of_values.shape, 1)), weights[rows] * last[rows]
    gram[:-1, :-1], gram[-1, -1] = of_values, weighted.dot(last[rows])
    gram[-1, :-1] = gram[:-1, -1] = weighted @ values[rows]
    return gram


def _blocked(values: Floats, weights: Floats) -> Floats:
    """A′WA, in blocks of rows that fit the CPU's cache."""
    width = values.shape[1]
    gram = np.zeros((width, width))
    for rows in blocks(len(values), max(1024, _BLOCK_CELLS // max(1, width))):
        gram += gram_of(values.T[:, rows], weights[rows])
    return gram


def gram_of(columns: Floats, weights: Floats) -> Floats:
    """A′WA from A′, which may be a stack of matrices, each with its own weights."""
    least, width = weights.min(), columns.shape[-2]
    if least == 1 == weights.max() and width > _NARROW // 2:
        return columns @ columns.mT  # A matrix times its own transpose takes BLAS half the work.
    if least < 0 or width <= _NARROW:
        return (columns * weights[..., None, :]) @ columns.mT
    columns = columns * np.sqrt(weights)[..., None, :]
    return columns @ columns.mT


def class_information(columns: Floats, chances: Floats, weights: Floats) -> Floats:
    """A multinomial model's information, from A′ and the chances of all classes but the first.

    Its block for two classes is −A′(W p p)A, so all are one product, however many the classes.
    """
    (classes, n), rank = chances.shape, len(columns)
    width, each = classes * rank, np.arange(classes)
    information, own = np.zeros((width, width)), np.zeros((width, rank))
    for rows in blocks(n, max(512, _BLOCK_CELLS // max(1, width))):
        rooted, p = columns[:, rows] * np.sqrt(weights[rows]), chances[:, None, rows]
        products = (p * rooted).reshape(width, rooted.shape[1])
        information -= products @ products.T
        # A class's own block would lose its digits as a difference, where a chance is near 1.
        own += (p * (1 - p) * rooted).reshape(products.shape) @ rooted.T
    by_class = information.reshape(classes, rank, classes, rank)
    by_class[each, :, each] = own.reshape(classes, rank, rank)
    return information


def is_regular(grams: Floats, least: float = LEAST_EIGENVALUE) -> Bools:
    """Which Gram matrices, in an orthonormal basis, can be solved without losing digits."""
    # Near a multiple of the identity, as most are, the eigenvalues are near that multiple.
    width = grams.shape[-1]
    mean = np.einsum("bii->b", grams) / max(1, width)
    spread = np.sqrt((np.einsum("bij,bij->b", grams, grams) - width * mean**2).clip(min=0))
    floor = least * np.maximum(1, mean + spread)
    regular = mean - spread > floor
    if width and (doubtful := ~regular & np.isfinite(spread)).any():
        with suppress(np.linalg.LinAlgError):  # Several times as quick, where all of them pass.
            np.linalg.cholesky(grams[doubtful] - floor[doubtful, None, None] * np.eye(width))
            return regular | doubtful
        eigenvalues = np.linalg.eigvalsh(grams[doubtful])
        regular[doubtful] = eigenvalues[:, 0] >= least * np.maximum(1, eigenvalues[:, -1])
    return regular | (width == 0)
