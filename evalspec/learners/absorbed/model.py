"""The learner of a formula that has `absorb(…)`, and the record of that term."""

from dataclasses import dataclass
from typing import ClassVar, TypeVar

import numpy as np

from evalspec.design.encoding import Design
from evalspec.design.matrix import Matrix, frozen_like, matrix_for
from evalspec.design.terms import Term
from evalspec.learners.absorbed.categories import Categories, without
from evalspec.learners.absorbed.fit import AbsorbedFit, AbsorbedInference
from evalspec.learners.absorbed.solution import AbsorbedSolution, solve
from evalspec.learners.fit import Fit
from evalspec.learners.inference import WHOLE
from evalspec.learners.learner import Learner
from evalspec.learners.linear.glm import GlmTarget
from evalspec.learners.linear.model import need_more_rows_than
from evalspec.learners.prediction import Prediction
from evalspec.learners.special import SpecialKind
from evalspec.resampling.samples import Sample

_Fit = TypeVar("_Fit", bound=AbsorbedFit)


@dataclass(frozen=True, eq=False)
class AbsorbedModel(Learner):
    design: Design
    target: GlmTarget
    engine: str = "auto"  # statsmodels would need the columns, so there is only one.
    lists_levels: ClassVar[bool] = False  # Whether an effect without limit is then a separation.

    def fit(self, sample: Sample) -> Fit:
        return self._fitted(sample, AbsorbedFit)

    def check_leverages(self, sample: Sample, for_loo: bool) -> None:
        """Raises `LimitError` now, where `loo`, or else `predict`, would after the fit."""
        is_needed = self._has_formula(sample) if for_loo else bool(self.design.terms)
        if is_needed and len(self._terms) > 1:
            categories = Categories.learn(self.design, self._terms, sample)
            categories.effects(sample, sample.pick(sample.weights)).check_variances()

    def _has_formula(self, sample: Sample) -> bool:
        target, is_fixed = self.target, all(f.is_fixed for t in self._terms for f in t.factors)
        is_plain = target.family.is_least_squares and not target.transform and not sample.parent
        is_shared = is_fixed and without(self.design, self._terms).is_shared
        return is_plain and is_shared and sample.rows.groups is None

    def leave_one_out(self, sample: Sample) -> Prediction | None:
        if not self._has_formula(sample):
            return None
        fitted = self._fitted(sample, AbsorbedFit)
        inference = AbsorbedInference(fitted)
        # Always the exact ones, since the noise of estimates would bias the loss.
        leverages = inference.within.effects.leverages(inference.slope_basis)
        slack = np.where(leverages > WHOLE, np.nan, 1 - leverages)
        return Prediction(fitted.y - (fitted.y - fitted.means) / slack)

    def copies_to_report(self, is_weighted: bool) -> int:
        return 4

    def least_cells(self, rows: int, width: int) -> int:
        return (3 if self.target.family.is_least_squares else 5) * rows * width

    @property
    def _terms(self) -> tuple[Term, ...]:
        return tuple({t.key: t for each in self.design.specials for t in each.terms}.values())

    def _fitted(self, sample: Sample, kind: type[_Fit]) -> _Fit:
        categories = Categories.learn(self.design, terms := self._terms, sample)
        others = frozen_like(self.design, without(self.design, terms), sample)
        matrix = matrix_for(others, sample.root if others.is_shared else sample)
        found = self._solve(categories, matrix, sample)
        if len(found.kept) < len(found.slopes) and matrix.sample is not sample:
            # The sample may lack a level of another term, for which it must learn the average.
            found = self._solve(categories, matrix := matrix_for(others, sample), sample)
        need_more_rows_than(size := found.rank + len(found.kept), sample)
        return kind(
            self.target,
            sample,
            size + self.target.family.has_theta,
            matrix,
            np.r_[0, found.slopes][None],
            np.arange(len(matrix.scales)),
            np.r_[0, found.kept + 1],
            found.theta,
            separated=bool(found.is_infinite.any() or (self.lists_levels and found.is_empty.any())),
            infinite=np.r_[False, found.is_infinite],
            whole_design=self.design,
            categories=categories,
            solution=found,
        )

    def _solve(self, categories: Categories, matrix: Matrix, sample: Sample) -> AbsorbedSolution:
        levels = categories.effects(sample, sample.pick(sample.weights))
        offset = 0.0 if matrix.offset is None else sample.pick(matrix.offset)
        x, y = sample.pick(matrix.values[:, 1:]).T, sample.pick(self.target.response(sample))
        return solve(self.target.family, levels, x, y, offset)


ABSORB = SpecialKind(
    name="absorb",
    description="categories whose effects are fitted and not listed, however many their levels",
    families=("gaussian", "poisson"),
    learner=AbsorbedModel,
    takes="categories",
    repeats=True,
    offers=frozenset(["likelihood", "coefficients", "simulation"]),
    noun="fixed-effects {family}",
    follows_engine=False,
)
