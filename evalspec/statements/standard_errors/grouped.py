"""Standard errors of rows in groups: the jackknife."""

from collections.abc import Callable
from itertools import compress

import numpy as np

from evalspec.arrays import Bools, Floats, Ints, mask_of
from evalspec.factored import row_squares
from evalspec.learners.fit import Fit
from evalspec.learners.learner import Learner
from evalspec.learners.plain_regression import plain_regression
from evalspec.learners.table import SPECIALS
from evalspec.resampling.samples import RowSets, Sample, Samples
from evalspec.results.common import Uncertainty
from evalspec.statements.standard_errors.deletion import Deletions, with_leverage
from evalspec.workers import Workers

_MOST_CHUNKS = 48
_REFITTED_ROWS = 2**22  # Over all the refits of a narrow model: a fraction of a second.
_NARROW = 16  # Coefficients. Beyond so many, a refit's time grows as their square.
_MANY_GROUPS = 200
_SLIGHT_SHARE = 0.01  # Groups that carry less of a variance are too small for a step to miss.
_FEWEST_REFITS = 50  # Without a hat matrix, a step is near a refit only for a small share of rows.


def jackknife(fitted: Fit, frozen: Callable[[], Learner], workers: Workers) -> Uncertainty:
    """A coefficient that some group alone determines gets NaN.

    Least squares needs no refit. Other models are refitted without each group or, where that would
    take long, without those that move them most. For the rest one Newton step is as good.
    """
    inference, groups = fitted.inference, fitted.sample.rows.declared_groups
    assert inference is not None and groups is not None
    count, width = int(groups.max()) + 1, len(inference.estimates)
    products, refitted = np.zeros((width, width)), np.arange(count)
    most, levels = _most_refits(fitted, count), None
    if most < count and inference.has_influence:
        found = Deletions(inference).of(groups, power=1)
        refitted = _farthest(found.steps, most)
        others = found.steps * np.where(mask_of(refitted, count), 0.0, 1.0)[:, None]
        lost = found.lost if inference.working_regression else _of_one_group(fitted, groups)
        to_estimates = np.where(lost, np.nan, found.to_estimates)
        products = to_estimates.T @ (others.T @ others) @ to_estimates
        if (squares := found.of_levels) is not None:
            levels = squares * (count - 1) / count, np.full(len(squares), count - 1.0)
    if len(refitted):
        moves = _refitted_moves(frozen(), fitted, refitted, workers)
        products += moves.T @ moves
    description = f"jackknife standard errors over {count:,} groups"
    return Uncertainty(products * (count - 1) / count, count - 1, description, levels=levels)


def _of_one_group(fitted: Fit, groups: Ints) -> Bools:
    """The estimates that one group alone determines, as those of a level that lies within it.

    Their scores add up to zero there, so without a hat matrix they would seem to have no error.
    """
    assert fitted.coefficients is not None
    (names, values, owners), design = fitted.coefficients, fitted.design
    inner = {
        f"{e.name}: ": design.inside(e) for e in design.specials if SPECIALS[e.name].is_predictor
    }
    lone: set[str] = set()
    for prefix, own in ({"": design} | inner).items():
        if own.terms:
            regression, columns = plain_regression(own, fitted.sample)
            is_lost = with_leverage(regression, groups, power=1).lost
            lone |= {prefix + each for each in compress(columns, is_lost)}
    of_classes = tuple(f": {each}" for each in lone if fitted.target.width > 1)
    # Cut points belong to no term, and stand in for the intercept.
    columns = [
        name if owner or name.endswith("Intercept") else "Intercept"
        for name, owner in zip(names, owners, strict=True)
    ]
    lost = [each in lone or each.endswith(of_classes) for each in columns]
    return np.array(lost)[~np.isnan(values)]


def _farthest(steps: Floats, most: int) -> Ints:
    """The groups that move the estimates most, unless they carry next to none of any variance."""
    sizes = row_squares(steps)
    enough = most * sizes.max() / _SLIGHT_SHARE
    # No eigenvalue need be found unless their mean is enough.
    is_slight = enough < sizes.sum() / steps.shape[1]
    if not most or (is_slight and enough < np.linalg.eigvalsh(steps.T @ steps)[0]):
        return np.arange(0)
    return np.sort(np.argsort(-sizes, kind="stable")[:most])


def _most_refits(fitted: Fit, groups: int) -> int:
    inference = fitted.inference
    assert inference is not None
    # Every refit of a separated model is separated too, and each takes a linear program.
    if inference.is_linear or fitted.separated or fitted.listed_levels:
        return 0
    width = len(inference.estimates) + inference.absorbed
    work = len(fitted.sample.rows) * max(1, width / _NARROW) ** 2
    affordable = int(_REFITTED_ROWS / work)
    if inference.is_whole and inference.working_regression:
        return affordable
    # Such a model is refitted one sample at a time, at a cost that its size does not show.
    return max(_FEWEST_REFITS, affordable if groups <= _MANY_GROUPS else 0)


def _refitted_moves(frozen: Learner, fitted: Fit, left_out: Ints, workers: Workers) -> Floats:
    sample, groups, count = fitted.sample, fitted.sample.rows.declared_groups, len(left_out)
    assert groups is not None and fitted.coefficients is not None
    estimates = fitted.coefficients.values
    rows = np.flatnonzero(np.isin(groups, left_out))
    each = RowSets.by_label(rows, np.searchsorted(left_out, groups[rows]), count)
    batch = frozen.batch_size(len(groups), len(estimates) // fitted.target.width)
    step = max(batch, -(-count // _MOST_CHUNKS))
    chunks = [range(start, min(start + step, count), batch) for start in range(0, count, step)]
    draws = workers.map(_without_groups, (frozen, sample, each), chunks, "jackknife")
    return (np.vstack(list(draws)) - estimates)[:, ~np.isnan(estimates)]


def _without_groups(shared: tuple[Learner, Sample, RowSets], chunk: range) -> Floats:
    learner, sample, groups = shared
    reference, draws = sample.cache.get((learner, "all rows"), lambda: learner.fit(sample)), []
    for start in chunk:
        samples = Samples(sample, groups.between(start, min(start + chunk.step, chunk.stop)))
        draws.append(learner.fit_many(samples).coefficients(reference))
        samples.cache.clear()
    return np.vstack(draws)
