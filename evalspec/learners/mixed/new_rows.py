"""What its groups leave uncertain in a mixed model's prediction (Henderson, 1975)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evalspec.arrays import Floats
from evalspec.learners.inference import GroupVariances
from evalspec.learners.mixed.predictor import MixedPredictor
from evalspec.learners.prediction import NewRows


@dataclass(frozen=True, eq=False)
class PredictionErrors:
    """Exact for one random term. The errors of several are added, which errs on the wide side."""

    fit: MixedPredictor

    @cached_property
    def _of_effects(self) -> list[tuple[Floats, Floats]]:
        """For each term: its effects' conditional covariances, and how they give way to β."""
        solution, blocks = self.fit.solution, self.fit.problem.blocks
        found = zip(blocks, solution.effect_covariances(), solution.effect_slopes(), strict=True)
        return [
            (block.to_columns @ own @ block.to_columns.T, block.to_columns @ slopes)
            for block, own, slopes in found
        ]

    def variances(self, rows: NewRows) -> GroupVariances:
        fit, link = self.fit, self.fit.target.family.link
        matrix = rows.columns_of(fit.fixed.matrix)
        linear = matrix.values @ fit.fixed.slopes[0] + (
            0 if matrix.offset is None else matrix.offset
        )
        x, has_known = matrix.values @ fit.problem.to_columns, np.zeros(rows.n, dtype=bool)
        of_known, of_new = np.zeros((2, rows.n))
        terms = zip(fit.problem.groupings, fit.effects, fit.roots, self._of_effects, strict=True)
        for grouping, effects, root, (covariances, slopes) in terms:
            levels, columns = grouping.place(rows)
            is_known = levels >= 0
            known = columns * is_known[:, None]
            linear += np.vecdot(known, effects[levels])
            x -= np.einsum("ij,ijk->ik", known, slopes[levels])
            of_known += np.einsum("ij,ijk,ik->i", known, covariances[levels], known)
            of_new += (((columns - known) @ root) ** 2).sum(axis=1)
            has_known |= is_known
        of_known += np.vecdot(x @ fit.solution.sampling.covariance, x)

        def of_response(variances: Floats) -> Floats:
            spread = np.sqrt(variances)
            return (link.inverse(linear + spread) - link.inverse(linear - spread)) ** 2 / 4

        return GroupVariances(
            np.where(has_known, of_response(of_known), np.nan), of_response(of_new)
        )
