"""Finds the signs of the β that minimises ½β′Gβ − pull′β + lasso·‖β‖₁ + ridge·‖β‖²/2.

Nothing is returned that does not meet the conditions for the optimum: each coefficient in use has
the sign that it was solved with, and no other column's gradient is beyond its limit.
"""

import numpy as np

from evalspec.arrays import Bools, Floats, Ints, solve_each

_GUESSES = 5
_SMALL = 24  # Up to this many columns, one batched solve beats a solve for each sample.
_JITTER = 1e-13  # Lets a singular system be solved: its answer then points along the null space.
_BALANCED = 1e-11
_ENTRANTS = 4


def by_guessing(
    grams: Floats, pull: Floats, limits: Floats, lasso: float, ridge: float, start: Floats
) -> tuple[Floats, Bools]:
    """Corrects all wrong signs at once. Quick from a near start, but it says where it failed."""
    found, signs = start.copy(), np.sign(start)
    for attempt in range(_GUESSES + 1):
        rest = pull - (found[:, None] @ grams)[:, 0]
        missing = (np.abs(rest) > limits) & (signs == 0)
        wrong = ~(found * signs >= 0)
        failed = (wrong | missing).any(axis=1)
        if not attempt:  # Between changes of sign the lasso's path is straight, so a start may do.
            off = (rest - ridge * found - lasso * signs) * signs
            failed |= np.abs(off).max(axis=1, initial=0) > _BALANCED * lasso
        if attempt == _GUESSES or not failed.any():
            break
        if attempt:  # A gradient means little while a coefficient has the wrong sign.
            missing &= ~wrong.any(axis=1, keepdims=True)
        signs = np.where(missing, np.sign(rest), signs * ~wrong)
        support = (signs != 0) & failed[:, None]
        found[failed] = on_support(grams, pull - lasso * signs, support, ridge)[failed]
    return found, failed


def by_pivoting(
    gram: Floats, pull: Floats, limits: Floats, lasso: float, ridge: float, start: Floats
) -> Floats | None:
    """For one sample. Each move lowers the objective, so none is repeated, but for rounding."""
    found, signs = start.copy(), np.sign(start)
    for _ in range(20 * len(pull) + 50):
        used = signs.nonzero()[0]
        goal = _solved(gram, used, pull[used] - lasso * signs[used], ridge)
        if np.isnan(goal).any():
            return None
        if len(wrong := (goal * signs[used] <= 0).nonzero()[0]):
            # Go as far as the first coefficient that reaches zero.
            here = found[used]
            shares = here[wrong] / np.where(here[wrong] == 0, 1, here[wrong] - goal[wrong])
            found[used] = here + shares.min() * (goal - here)
            leaving = used[wrong[shares == shares.min()]]
            found[leaving] = signs[leaving] = 0
            continue
        found[used] = goal
        rest = pull - found @ gram
        excess = np.where(signs == 0, np.abs(rest) - limits, 0)
        entering = np.argsort(-excess)[: min(_ENTRANTS, np.count_nonzero(excess > 0))]
        if not len(entering):
            return found
        signs[entering] = np.sign(rest[entering])
    return None


def on_support(grams: Floats, pull: Floats, support: Bools, ridge: float) -> Floats:
    """Solves each sample's (G + ridge·I)β = pull, where β is 0 off its support."""
    if grams.shape[1] <= _SMALL:
        systems = grams * (support[:, None] & support[..., None])
        np.einsum("bii->bi", systems)[:] += ridge + _JITTER + ~support
        return solve_each(systems, pull * support)
    found = np.zeros(pull.shape)
    for index in np.flatnonzero(support.any(axis=1)):
        used = support[index].nonzero()[0]
        found[index, used] = _solved(grams[index], used, pull[index, used], ridge)
    return found


def _solved(gram: Floats, used: Ints, pull: Floats, ridge: float) -> Floats:
    from scipy.linalg.lapack import dposv

    if not len(used):
        return pull
    system = gram.take(used, axis=0).take(used, axis=1)
    diagonal = system.ravel()[:: len(used) + 1]
    diagonal += ridge + _JITTER * diagonal[0]
    _, solved, failure = dposv(system.T, pull, lower=True, overwrite_a=True)
    return solved * np.nan if failure else solved
