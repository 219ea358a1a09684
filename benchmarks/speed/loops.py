"""The loops that every Python peer shares."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, effective_n_jobs

from evalspec.arrays import Floats, Ints

# Given the rows to train on, a function that sums the losses of the rows to test.
Learn = Callable[[Ints], Callable[[Ints], Any]]


def spread(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    """`map`, in one batch for each process that joblib is configured to use."""

    def batch(positions: Ints) -> list[Any]:
        return [function(items[at]) for at in positions]

    parts = np.array_split(np.arange(len(items)), effective_n_jobs(None))
    batches = Parallel(max_nbytes=None)(delayed(batch)(part) for part in parts)
    return [value for values in batches for value in values]


def cross_validate(learn: Learn, fold: Any, whole: bool = True, past: bool = False) -> Floats:
    """The mean held-out loss. Rows of a negative fold are never tested.

    `whole` adds the fit on all rows. With `past`, a fold trains only on those before it.
    """
    fold = np.asarray(fold)

    def loss(held: int | None) -> Any:
        if held is None:
            learn(np.arange(len(fold)))
            return 0
        train = fold < held if past else fold != held
        return learn(np.flatnonzero(train))(np.flatnonzero(fold == held))

    folds = [*range(fold.max() + 1), *[None] * whole]
    return sum(spread(loss, folds)) / np.count_nonzero(fold >= 0)


def replicate(draw: Callable[[np.random.Generator], Any], reps: int = 2000) -> Floats:
    """`reps` draws, from a generator for each process."""

    def batch(numbers: Ints) -> list[Any]:
        rng = np.random.default_rng(numbers[0])
        return [draw(rng) for _ in numbers]

    return np.concatenate(spread(batch, np.array_split(np.arange(reps), effective_n_jobs(None))))


def columns(table: pd.DataFrame) -> Floats:
    """The predictors, laid out so that taking rows is quick."""
    return np.ascontiguousarray(table.filter(regex=r"^x\d"))


def design(table: pd.DataFrame) -> Floats:
    """An intercept and the predictors."""
    x = table.filter(regex=r"^x\d")
    matrix = np.ones((len(x), 1 + x.shape[1]))
    matrix[:, 1:] = x
    return matrix


def squares(errors: Floats) -> Any:
    """Sums of squares along the last axis."""
    return np.einsum("...i,...i->...", errors, errors)
