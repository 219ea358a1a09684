"""The learner of a formula that has random effects."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from evalspec.design.encoding import Design
from evalspec.design.indicators import factored_matrix_for
from evalspec.design.unbuilt import unbuilt_terms
from evalspec.errors import FitError
from evalspec.learners.fit import Fit
from evalspec.learners.learner import Learner
from evalspec.learners.linear.glm import GlmTarget
from evalspec.learners.linear.model import need_more_rows_than
from evalspec.learners.linear.space import space_of
from evalspec.learners.mixed.fit import MixedFit
from evalspec.learners.mixed.groupings import Grouping
from evalspec.learners.mixed.problem import MixedProblem
from evalspec.learners.mixed.shortcuts import MixedShortcuts
from evalspec.learners.shortcuts import Shortcuts
from evalspec.resampling.samples import Sample
from evalspec.resampling.units import Units
from evalspec.solvers.mixed.search import Minimum


@dataclass(frozen=True, eq=False)
class MixedModel(Learner):
    """Fitted by maximum likelihood; but replicates of coefficients use REML, as `fit` does."""

    design: Design
    target: GlmTarget
    engine: str = "auto"  # statsmodels has no such fit, so there is only one.

    def fit(self, sample: Sample) -> Fit:
        design, family, problem = self.design, self.target.family, self._problem(sample)
        if (plain := problem.separation) and not plain.inference:
            return plain  # Every estimate is infinite, which leaves the groups nothing to explain.
        restricted = family.is_least_squares and design.frozen is not None
        return MixedFit.of(design, problem, restricted, self._start(sample))

    def _problem(self, sample: Sample) -> MixedProblem:
        fixed = replace(self.design, specials=())
        space = space_of(factored_matrix_for(fixed, sample, lone_only=True))
        need_more_rows_than(len(space.kept), sample)
        groupings = (Grouping.learn(self.design, each, sample) for each in self.design.specials)
        problem = MixedProblem.of(space, self.target, tuple(groupings))
        problem.check()
        return problem

    def copies_to_report(self, is_weighted: bool) -> int:
        return 0  # It needs no more than the fit does.

    def least_cells(self, rows: int, width: int) -> int:
        # Beside the matrix, a GLM has its basis and their products. Levels × levels come on top.
        copies = 1 if self.target.family.is_least_squares else 4
        return copies * rows * (width - self._unbuilt) + 12 * self._unbuilt**2

    @cached_property
    def _unbuilt(self) -> int:
        return sum(unbuilt_terms(self.design, lone_only=True).values())

    def shortcuts(self, fit: Fit, units: Units) -> Shortcuts:
        return MixedShortcuts(self, fit) if isinstance(fit, MixedFit) else Shortcuts()

    def _start(self, sample: Sample) -> Minimum | None:
        """A replicate starts from the fit to all rows. A fold does not, so nothing can leak."""
        if self.design.frozen is None or sample.parent is None:
            return None
        root = sample.root

        def of_all_rows() -> tuple[Minimum | None]:
            with suppress(FitError):
                fit = self.fit(root)
                if isinstance(fit, MixedFit):
                    return (fit.start,)
            return (None,)

        return root.cache.get((self, Minimum), of_all_rows)[0]
