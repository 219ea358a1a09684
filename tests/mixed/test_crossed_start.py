"""Many crossed effects start from their moments, and end where any other start does."""

import numpy as np
from numpy.testing import assert_allclose
from running import last, random_table

from evalspec.solvers.mixed import gaussian


def test_a_start_from_moments_reaches_the_same_fit_sooner(monkeypatch):
    rng, table = np.random.default_rng(0), random_table(["x", "noise"], 3000)
    g, h = rng.integers(200, size=3000), rng.integers(120, size=3000)
    y = table.x + table.noise + 2 * rng.normal(size=200)[g] + rng.normal(size=120)[h] / 2
    table, spec = table.assign(g=g, h=h, y=y), "fit y ~ x + (1 | g) + (1 | h)"
    steps, objective = [], gaussian.Profile._objective
    monkeypatch.setattr(gaussian.Profile, "_objective", lambda *a: steps.append(1) or objective(*a))
    ours, few = last(spec, table), len(steps)
    monkeypatch.setattr(gaussian, "_COSTLY", np.inf)

    assert_allclose(ours.table, last(spec, table).table, rtol=1e-6)
    assert few < len(steps) - few - 5
