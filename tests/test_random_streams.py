"""NumPy's random streams, which every stored page and `expect` depends on.

NumPy promises the same draws only within one build. If this fails on a new release, a seed no
longer gives the figures that it gave: exclude that release, or say so in the changelog.
"""

import numpy as np
import pytest

from evalspec.resampling.samples import generator

N = 2000  # Enough draws to reach the rare branches of the rejection samplers.

# Each method that we call, and the sum of its draws under rising weights, so that order counts.
# NumPy 2.0 and 2.4 give these sums.
STREAMS = {
    "integers": (lambda rng: rng.integers(1000, size=N), 1506817.542771),
    "integers-large": (lambda rng: rng.integers(2**40, size=N), 1.633591198856e15),
    "random": (lambda rng: rng.random(N), 1485.742540224),
    "standard_normal": (lambda rng: rng.standard_normal(N), -88.99130932551),
    "standard_exponential": (lambda rng: rng.standard_exponential(N), 3023.21405844),
    "poisson-small": (lambda rng: rng.poisson(1.5, N), 4383.27813907),
    "poisson-large": (lambda rng: rng.poisson(np.linspace(10, 900, N)), 1512586.752376),
    "permutation": (lambda rng: rng.permutation(N), 2996914.024012),
    "permuted": (lambda rng: rng.permuted(np.arange(N).reshape(-1, 10), axis=1), 3331991.937469),
    "random_raw": (lambda rng: rng.bit_generator.random_raw(N) >> 32, 6381215619027),
    "choice": (lambda rng: rng.choice(3 * N, N, replace=False), 9086904.18009),
}


@pytest.mark.parametrize(("draw", "expected"), STREAMS.values(), ids=STREAMS)
def test_a_seed_gives_the_draws_that_it_always_gave(draw, expected):
    draws = np.ravel(draw(generator(1, "pinned")))

    assert draws @ np.linspace(1, 2, N) == pytest.approx(expected, rel=1e-11)
