"""A design's own hat matrix, for a model that has none."""

from dataclasses import replace

import numpy as np

from evalspec.design.encoding import Design
from evalspec.design.indicators import factored_matrix_for
from evalspec.learners.inference import WorkingRegression
from evalspec.learners.linear.space import space_of
from evalspec.resampling.samples import Sample


def plain_regression(design: Design, sample: Sample) -> tuple[WorkingRegression, list[str]]:
    """Least squares on its ordinary columns, with no response; and the names of its estimates."""
    space = space_of(matrix := factored_matrix_for(replace(design, specials=()), sample))
    roots = np.sqrt(sample.pick(sample.weights))
    to_estimates = matrix.unscale(space.basis.to_columns.T)[:, space.kept]
    regression = WorkingRegression(space.orthonormal() * roots[:, None], 0 * roots, to_estimates)
    return regression, [matrix.encoding.names[each] for each in space.kept]
