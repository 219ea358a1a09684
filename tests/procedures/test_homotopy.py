"""The lasso's path by its bends meets the conditions for the optimum at every penalty."""

import numpy as np
import pytest

from evalspec.solvers.homotopy import Formed, Unformed, lasso_path
from evalspec.solvers.quadratic import Penalty


def problem(seed, rows, columns, kind):
    """Four samples of a matrix whose first two columns are not penalised."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1))
    x = (x > 0.5) * 1.0 if kind == "binary" else x
    x[:, 0], x[:, 5] = 1, -3 * x[:, 3] if kind == "copies" else x[:, 5]
    y = x[:, 1:5] @ [1, -1, 2, 0.5] + rng.normal(size=rows)
    weights = rng.poisson(1.5, size=(4, rows)) * 1.0
    weights /= weights.sum(axis=1, keepdims=True)
    applies, reach = np.arange(columns) > 1, np.ones((4, columns))
    reach[:, 2:] /= np.sqrt((weights @ x**2 - (weights @ x) ** 2)[:, 2:])
    reach[0, 6] = 0
    return np.asfortranarray(x), y, weights, Penalty(applies, reach, 1)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["plain", "binary", "copies"])
@pytest.mark.parametrize(
    ("rows", "columns", "unit"), [(90, 12, 1), (60, 50, 1e-60), (50, 200, 1e60)]
)
def test_every_point_is_optimal(rows, columns, unit, kind, seed):
    x, y, weights, penalty = problem(seed, rows, columns, kind)
    grams, crossed = x.T * weights[:, None] @ x, weights * y @ x
    moments = Unformed(x, x.astype(np.float32), weights) if columns > rows else Formed(grams)
    sizes = np.geomspace(5, 0.02, 100)

    path = lasso_path(moments, crossed * unit, penalty, sizes * unit, min(rows, columns)) / unit

    pulls = (crossed[:, None] - path @ grams) * penalty.reach[:, None] / sizes[:, None]
    assert np.abs(pulls[..., :2]).max() < 1e-3
    assert np.abs(pulls).max() < 1 + 1e-3
    assert np.abs((pulls - np.sign(path))[..., 2:][path[..., 2:] != 0]).max() < 1e-3
    assert not path[0, :, 6].any()


def test_the_first_of_two_copies_is_the_one_in_use():
    x, y, weights, penalty = problem(0, 90, 12, "copies")
    grams, sizes = x.T * weights[:, None] @ x, np.geomspace(5, 0.02, 100)

    path = lasso_path(Formed(grams), weights * y @ x, penalty, sizes, 12)

    assert path[:, -1, 3].all()
    assert not path[..., 5].any()


def test_a_path_that_has_no_room_for_its_columns_is_given_up():
    x, y, weights, penalty = problem(0, 90, 12, "plain")
    grams, sizes = x.T * weights[:, None] @ x, np.geomspace(5, 0.02, 100)

    assert lasso_path(Formed(grams), weights * y @ x, penalty, sizes, 4) is None
