"""How far a fit's linear predictor may be off because `impute`'s regressions are only estimates.

Their error is shared by all the gaps, so no residual shows it. It is uncorrelated with the
response's own errors, and its variance adds to theirs.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from evalspec.arrays import Floats, Ints
from evalspec.design.encoding import Encoding
from evalspec.expressions.evaluate import Values
from evalspec.factored import mixed, selected
from evalspec.learners.linear.predictor import LinearPredictor

_STEP = 1e-5  # In standard deviations of the filled column.


def fill_errors(fit: LinearPredictor) -> Iterator[tuple[Ints, Floats]]:
    """For each filled column: its gaps among the sample's rows, and gaps × independent errors.

    Each of those errors has variance 1, and moves the gaps' linear predictors by its column.
    """
    encoding, sample = fit.matrix.encoding, fit.sample
    if (filler := encoding.filler) is None:
        return
    inputs, regressions = encoding.design.inputs, filler.regressions
    columns = filler.filling.columns(filler.others, filler.summaries, inputs, len(sample.rows))
    values, holes = regressions.first_filled(sample.pick(columns))
    del columns
    for column, slopes in regressions.final.items():
        gaps = holes[column]
        own = {key: each.take(sample.positions[gaps]) for key, each in inputs.items()}
        # The chain rule through any transformation or interaction, by a small step in the fills.
        stepped = slopes + _STEP * (np.arange(len(slopes)) == 0)
        moved = replace(regressions, final=regressions.final | {column: stepped})
        encodings = encoding, replace(encoding, filler=replace(filler, regressions=moved))
        before, after = (_linear(fit, each, own, len(gaps)) for each in encodings)
        effects = np.nan_to_num((after - before) / _STEP)
        yield gaps, _prediction_errors(values, column, slopes, gaps) * effects[:, None]


def _linear(fit: LinearPredictor, encoding: Encoding, inputs: Values, n: int) -> Floats:
    matrix = replace(fit.matrix, encoding=encoding).on(inputs, n)
    return matrix.values @ fit.slopes[0] + (0 if matrix.offset is None else matrix.offset)


def _prediction_errors(values: Floats, column: int, slopes: Floats, gaps: Ints) -> Floats:
    """A square root of the sandwich covariance of the predictions in the gaps."""
    used = np.flatnonzero((slopes != 0) | (np.arange(len(slopes)) == 0))
    known = np.delete(np.arange(len(values)), gaps)
    predictors = selected(values, used)[known]
    residuals = values @ ((np.arange(len(slopes)) == column) - slopes)
    scores = predictors * residuals[known, None]
    sizes, directions = np.linalg.eigh(scores.T @ scores)
    root = directions * np.sqrt(sizes.clip(min=0) * len(known) / max(1, len(known) - len(used)))
    inverse = np.linalg.pinv(predictors.T @ predictors, 1e-10, hermitian=True)
    return mixed(selected(values[gaps], used), inverse @ root)
