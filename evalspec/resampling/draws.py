"""Draws with replacement, as counts of how often each unit was drawn."""

from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from evalspec.arrays import Floats, Ints
from evalspec.resampling.samples import Sample

Tally: TypeAlias = NDArray[np.integer[Any]]  # Samples × units, as narrow as is convenient.

_MANY_UNITS = 1000  # From here on, Poisson counts are the quicker way.
_CACHED_CELLS = 2**19  # Fits the CPU's cache.


def resample(sample: Sample, count: int, rng: np.random.Generator) -> NDArray[Any]:
    """Draws the sample's rows, or its whole groups, and returns the counts as `count` × rows.

    A row or a group that the sample holds twice is twice as likely to be drawn.
    """
    groups = sample.rows.clusters
    if groups is None:
        return _from_copies(sample.counts, count, rng)
    copies = np.zeros(groups.max() + 1)
    np.maximum.at(copies, groups, sample.counts)
    return _from_copies(copies, count, rng)[:, groups] * (sample.counts / copies[groups].clip(1))


def _from_copies(copies: Floats, count: int, rng: np.random.Generator) -> Tally:
    if (copies == 1).all():
        return multinomial(len(copies), count, rng)
    pool = np.repeat(np.arange(len(copies)), copies.astype(np.intp))
    picks = pool[rng.integers(len(pool), size=(count, len(pool)))]
    return tally(picks, len(copies))


def tally(picks: Ints, units: int) -> Ints:
    """How often each of `units` numbers occurs in each row of `picks`."""
    flat = picks + units * np.arange(len(picks))[:, None]
    return np.bincount(flat.ravel(), minlength=len(picks) * units).reshape(-1, units)


def multinomial(units: int, count: int, rng: np.random.Generator) -> Tally:
    """`count` samples, each of `units` draws from as many equally likely units."""
    if units < _MANY_UNITS:
        return tally(rng.integers(units, size=(count, units)), units)
    counts = np.empty((count, units), dtype=np.uint8)
    step = max(1, _CACHED_CELLS // units)
    for start in range(0, count, step):
        _fill_by_poisson(counts[start : start + step], rng)
    return counts


def _fill_by_poisson(counts: NDArray[np.uint8], rng: np.random.Generator) -> None:
    """Independent Poisson counts are multinomial, given their total.

    They need 16 random bits each and no scattered writes, which makes them several times quicker
    than drawing rows. Their mean is a little under 1: the few draws that a sample then lacks are
    made singly, and a sample that has too many is drawn again.
    """
    count, units = counts.shape
    counts[:] = _poisson(count, units, rng)
    lacking = units - counts.sum(axis=1, dtype=np.int32)
    while len(over := np.flatnonzero(lacking < 0)):
        counts[over] = again = _poisson(len(over), units, rng)
        lacking[over] = units - again.sum(axis=1, dtype=np.int32)
    places = np.repeat(units * np.arange(count), lacking) + rng.integers(units, size=lacking.sum())
    np.add.at(counts.reshape(-1), places, np.uint8(1))


def _poisson(count: int, units: int, rng: np.random.Generator) -> NDArray[np.uint8]:
    """Counts by inversion, with each probability rounded to a multiple of 2⁻¹⁶."""
    bits = random_bytes(2 * count * units, rng).view("<u2")
    # In few calls, since each hands Python's lock to another thread.
    reached = (bits >= _poisson_steps(units)[:, None]).view(np.uint8)
    return reached.sum(axis=0, dtype=np.uint8).reshape(count, units)


@lru_cache(maxsize=64)
def _poisson_steps(units: int) -> NDArray[np.uint16]:
    mean = 1 - 2 / np.sqrt(units)
    chances = np.exp(-mean) * np.cumprod(np.r_[1, mean / np.arange(1, 12)])
    steps = np.round(2**16 * chances.cumsum())
    return steps[steps < 2**16].astype(np.uint16)


def random_bytes(count: int, rng: np.random.Generator) -> NDArray[np.uint8]:
    words = rng.bit_generator.random_raw(-(-count // 8))
    return words.astype("<u8", copy=False).view(np.uint8)[:count]
