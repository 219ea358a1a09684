"""Resamples have the distribution that their scheme promises, in whatever form they are held."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import evalspec
from evalspec.resampling.batches import Drawn, Omitted
from evalspec.resampling.draws import multinomial, resample
from evalspec.resampling.samplers import (
    CircularBlocks,
    Independent,
    SignedResiduals,
    StationaryBlocks,
)
from evalspec.resampling.samples import Rows, Sample, generator
from evalspec.resampling.schemes import SCHEMES
from evalspec.resampling.units import Features, Products, Units

GROUPS = np.random.default_rng(0).permutation(np.arange(60) % 13)


@pytest.mark.parametrize("units", [7, 999, 1000, 30_000])
def test_counts_are_multinomial(units):
    from scipy.stats import binom

    counts = multinomial(units, 600_000 // units, generator(0))

    assert (counts.sum(axis=1) == units).all()
    shares = np.bincount(counts.ravel(), minlength=6)[:6] / counts.size
    expected = binom.pmf(np.arange(6), units, 1 / units)
    assert (np.abs(shares - expected) < 4 * np.sqrt(expected / counts.size)).all()


def test_a_resample_of_a_sample_honours_its_counts():
    sample = Sample(Rows(np.arange(4)), np.array([3.0, 0, 1, 2]))

    counts = resample(sample, 4000, generator(0))

    assert (counts.sum(axis=1) == 6).all()
    assert not counts[:, 1].any()
    assert counts.mean(axis=0) == pytest.approx(sample.counts, abs=0.07)


def test_a_resample_of_groups_keeps_them_whole():
    rows = Rows(np.arange(6), groups=np.array([0, 0, 1, 2, 2, 3]))
    sample = Sample(rows, np.array([2.0, 2, 0, 1, 1, 1]))

    counts = resample(sample, 4000, generator(0))

    assert (counts[:, [0, 3]] == counts[:, [1, 4]]).all()
    assert (counts[:, [0, 2, 3, 5]].sum(axis=1) == 4).all()
    assert counts.mean(axis=0) == pytest.approx(sample.counts, abs=0.07)


@pytest.mark.parametrize(("rows", "strata"), [(40, 9), (3000, 2)])
def test_each_stratum_keeps_its_size(rows, strata):
    labels = np.random.default_rng(1).permutation(np.arange(rows) % strata)

    counts = Independent.of(Units(rows), labels).draw(200, generator(0)).counts()

    for label in range(strata):
        assert (counts[:, labels == label].sum(axis=1) == (labels == label).sum()).all()
    assert counts.std(axis=0).min() > 0.5


@pytest.mark.parametrize("scheme", ["blocks", "circular", "stationary"])
@pytest.mark.parametrize("length", [2, 7, 49])
def test_runs_add_up_to_the_data_and_only_two_schemes_wrap(scheme, length):
    runs = SCHEMES[scheme].sampler(Units(50), length).draw(300, generator(0))

    laid_out = [
        np.bincount(np.concatenate(list(map(np.arange, starts, stops))) % 50, minlength=50)
        for starts, stops in zip(runs.starts, runs.stops, strict=True)
    ]
    assert (runs.counts() == laid_out).all()
    assert (runs.counts().sum(axis=1) == 50).all()
    assert (runs.stops.max() > 50) == (scheme != "blocks")


def test_stationary_runs_have_geometric_lengths():
    runs = StationaryBlocks(Units(100_000), 8).draw(4, generator(0))

    lengths = (runs.stops - runs.starts)[:, :10_000]
    assert lengths.mean() == pytest.approx(8, rel=0.02)
    assert (lengths == 1).mean() == pytest.approx(1 / 8, rel=0.05)


def test_wild_errors_keep_their_rows_and_take_either_sign():
    residuals = np.arange(1.0, 14)

    errors = SignedResiduals(Units(13), residuals).draw(4000, generator(0)).errors

    assert (np.abs(errors) == residuals).all()
    assert np.abs(np.sign(errors).mean(axis=0)).max() < 0.06


def test_a_new_scheme_is_one_record(monkeypatch):
    class FirstRowOnly(Independent):
        @classmethod
        def fitted(cls, rows, length, subject):
            return cls(rows.units, rows.strata)

        def draw(self, count, rng):
            return Drawn(self.units, np.tile([4, 0, 0, 0], (count, 1)))

    record = replace(SCHEMES["rows"], sampler=FirstRowOnly, methods="repeating one of the {units}")
    monkeypatch.setitem(SCHEMES, "first", record)
    table = pd.DataFrame({"x": [7.0, 1, 2, 3], "g": [1, 1, 2, 2]})

    (result,) = evalspec.run("bootstrap mean(x) by first", data=table, jobs=1).results

    assert result.draws == pytest.approx(7)
    assert result.scheme_description == "repeating one of the whole rows"
    with pytest.raises(evalspec.EvalspecError, match="`first` would break up the groups"):
        evalspec.run("bootstrap mean(x) by first with group = g", data=table)


def batches():
    rng, times = generator(0), Units.labelled(np.sort(GROUPS))
    yield Independent.of(Units(60), GROUPS).draw(9, rng)
    yield Independent.of(Units.labelled(GROUPS), GROUPS % 2).draw(9, rng)
    yield StationaryBlocks(Units(60), 6).draw(9, rng)
    yield CircularBlocks(times, 3).draw(9, rng)
    yield Omitted(Units(60), Units.labelled(GROUPS), np.arange(13))
    yield Omitted(Units.labelled(GROUPS), Units(13), np.arange(13))


@pytest.mark.parametrize("batch", list(batches()), ids=lambda batch: type(batch).__name__)
def test_every_shortcut_agrees_with_the_plain_counts(batch):
    values, rows = np.random.default_rng(2).normal(size=(3, 60)), np.array([59, 3, 0, 31, 32])
    counts = batch.counts()

    assert batch.totals(Features(batch.units, values)) == pytest.approx(counts @ values.T)
    assert (batch.counts_at(rows, np.array([4, 1])) == counts[[4, 1]][:, rows]).all()
    assert (batch.samples(Sample.everything(Rows(np.arange(60)))).counts == counts).all()
    assert batch.distinct_rows() == np.count_nonzero(counts)
    if batch.units.count == 60:
        first, second = np.triu_indices(3)
        expected = counts @ (values[first] * values[second]).T
        assert batch.totals(Products(batch.units, values)) == pytest.approx(expected)
