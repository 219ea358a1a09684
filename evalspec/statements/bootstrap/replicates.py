"""The resamples and the jackknife of a bootstrap, computed in chunks."""

from dataclasses import dataclass

import numpy as np

from evalspec.arrays import Floats, Ints, blocks, numbered
from evalspec.resampling.batches import Drawn, Omitted, Runs
from evalspec.resampling.samplers import Sampler
from evalspec.resampling.samples import generator
from evalspec.resampling.units import Units
from evalspec.statements.bootstrap.subject import MOST_PIECES, Subject
from evalspec.workers import Workers

# Samples × units. So many take a few milliseconds where only totals are needed.
_CHUNK_CELLS = 2**20
_SLOW_CHUNK = 32  # Samples, where each is work enough to be worth sharing out.


@dataclass(frozen=True)
class Replicates:
    values: Floats  # Reps × statistics.
    scales: Floats | None  # Their standard errors, where they are to be studentized.
    unique_share: float | None


@dataclass(frozen=True)
class _ResamplingJob:
    subject: Subject
    sampler: Sampler
    seed: int
    studentizes: bool


def replicate(
    subject: Subject, sampler: Sampler, reps: int, seed: int, studentizes: bool, workers: Workers
) -> Replicates:
    size = sampler.batch_size
    if subject.is_quick:
        size *= max(1, _CHUNK_CELLS // (size * sampler.units.count))
    elif not subject.shares_work:
        size = min(size, _SLOW_CHUNK)
    chunks = [range(start, min(reps, start + size)) for start in range(0, reps, size)]
    values = np.empty((reps, len(subject.estimates)))
    scales = np.empty_like(values) if studentizes else None
    seen = np.zeros(2)
    shared = _ResamplingJob(subject, sampler, seed, studentizes)
    results = workers.map(_resample, shared, chunks, "resampling", subject.is_light)
    for chunk, (chunk_values, chunk_scales, chunk_seen) in zip(chunks, results, strict=True):
        values[chunk.start : chunk.stop] = chunk_values
        if scales is not None:
            scales[chunk.start : chunk.stop] = np.concatenate(chunk_scales)
        seen += chunk_seen
    share = float(seen[0] / seen[1] / sampler.units.rows) if seen[1] else None
    return Replicates(values, scales, share)


def _resample(shared: _ResamplingJob, chunk: range) -> tuple[Floats, list[Floats], Floats]:
    """The chunk's values and scales; and distinct rows, with the samples that they are from."""
    subject, sampler, size = shared.subject, shared.sampler, shared.sampler.batch_size
    values, scales, seen = [], [], np.zeros(2)
    # Batches are always drawn whole, so that a replicate does not depend on `reps` or the chunks.
    for first in range(chunk.start - chunk.start % size, chunk.stop, size):
        batch = sampler.draw(size, generator(shared.seed, "bootstrap", first))
        batch = batch[max(0, chunk.start - first) : chunk.stop - first]
        values.append(subject.replicate(batch))
        if shared.studentizes:
            scales.append(subject.standard_errors(batch, values[-1]))
        # To count the rows of every run would take longer than to total them.
        if isinstance(batch, Drawn):
            seen += batch.distinct_rows(), len(batch)
        elif isinstance(batch, Runs) and first == 0:
            some = batch[: max(1, 2**16 // sampler.units.count)]
            seen += some.distinct_rows(), len(some)
    return np.concatenate(values), scales, seen


@dataclass(frozen=True)
class Jackknife:
    influence: Floats  # Pieces × statistics: how far each piece moves a statistic, centred.
    piece_size: float  # In units.

    def acceleration(self, index: int) -> float:
        """Returns the acceleration of a BCa interval, or NaN if no piece moves the statistic."""
        influence = self.influence[:, index]
        influence = influence / np.abs(influence).max()
        return float((influence * influence) @ influence / (6 * (influence @ influence) ** 1.5))


def jackknife(subject: Subject, sampler: Sampler, seed: int, workers: Workers) -> Jackknife:
    units = sampler.units
    pieces = _pieces(sampler, MOST_PIECES, seed)
    values = subject.jackknife(pieces)
    if values is None:
        pieces = (
            pieces
            if subject.most_pieces == MOST_PIECES
            else _pieces(sampler, subject.most_pieces, seed)
        )
        size = 1024 if subject.is_quick else 256 if subject.shares_work else _SLOW_CHUNK
        chunks = [range(at, min(pieces.count, at + size)) for at in range(0, pieces.count, size)]
        shared = (subject, Omitted(units, pieces, np.arange(pieces.count)))
        found = workers.map(_leave_out, shared, chunks, "jackknife", subject.is_light)
        values = np.concatenate(list(found))

    # A piece's stratum is that of its first unit: few pieces reach into the next.
    within = Units.labelled(numbered(sampler.strata[_firsts(pieces)])[1])
    of_piece = within.of(np.arange(pieces.count))
    # In place, since there may be thousands of statistics.
    for some in blocks(values.shape[1], max(1, _CHUNK_CELLS // len(values))):
        estimates = subject.estimates[some, None]
        is_known = ~np.isnan(moves := estimates - values[:, some].T)
        # Rounding error is no influence.
        moves = np.where(np.abs(moves) > 2 * np.spacing(np.abs(estimates)), moves, 0)
        means = within.sum(moves) / within.sum(is_known * 1.0)
        influence = (moves - means[:, of_piece]) * (1 - 1 / within.sizes[of_piece])
        values[:, some] = np.where(is_known, influence, 0).T
    return Jackknife(values, units.count / pieces.count)


def _firsts(pieces: Units) -> Ints:
    return pieces.members.positions[pieces.members.bounds[:-1]]


def _pieces(sampler: Sampler, most: int, seed: int) -> Units:
    """Single units, or `most` sets of them: neighbours in a series, and otherwise random ones."""
    count = sampler.units.count
    if count <= most:
        return Units(count)
    of_unit = np.empty(count, dtype=np.intp)
    of_unit[sampler.jackknife_order(generator(seed, "jackknife"))] = (
        np.arange(count) * most // count
    )
    return Units(most, of_unit)


def _leave_out(shared: tuple[Subject, Omitted], chunk: range) -> Floats:
    subject, all_samples = shared
    return subject.replicate(all_samples[chunk.start : chunk.stop])
