"""The learner of a formula that has smooths, and the record of `s(x)`."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evalspec.arrays import Floats, Ints, numbered
from evalspec.design.encoding import Design
from evalspec.design.indicators import factored_matrix_for
from evalspec.design.matrix import frozen_like
from evalspec.design.terms import Special
from evalspec.design.unbuilt import unbuilt_terms
from evalspec.errors import FitError, counted
from evalspec.factored import Factored, beside, selected
from evalspec.learners.arguments import Argument
from evalspec.learners.fit import Fit
from evalspec.learners.learner import Learner
from evalspec.learners.linear.fit import LinearFit
from evalspec.learners.linear.glm import GlmTarget
from evalspec.learners.linear.model import fit_space
from evalspec.learners.linear.space import Space, space_of
from evalspec.learners.smooth.fit import SmoothFit
from evalspec.learners.smooth.smooths import DEFAULT_K, Smooth, Smooths
from evalspec.learners.smooth.spline import CubicSpline
from evalspec.learners.special import SpecialKind
from evalspec.resampling.samples import Sample
from evalspec.solvers import reml
from evalspec.solvers.reml import GeneralisedReml, Penalties, Smoothed

_FEWEST_KNOTS = 3
_MOST_KNOTS = 200
_MANY_CELLS = 2**19  # From here, most of a fit's time goes in NumPy, and threads gain.
_SLIGHT = 1e-9  # A ridge, for each unit of weight, that stops separated estimates at a finite size.


@dataclass(frozen=True, eq=False)
class SmoothModel(Learner):
    design: Design
    target: GlmTarget
    engine: str = "auto"  # statsmodels has no REML for smooths, so there is only one.

    def fit(self, sample: Sample) -> Fit:
        space = self._space(sample)
        straight = fit_space(space, self.target)
        if straight.separated and not straight.inference:
            return straight  # Every estimate is infinite, which leaves no curve to choose.
        smooths, x = self._columns(space)
        if sample.n <= x.shape[1]:
            rows, size = counted(int(sample.n), "row"), counted(x.shape[1], "coefficient")
            raise FitError(f"{rows} cannot determine {size}: give each smooth a smaller `k`")
        found = self._solve(straight, smooths, x)
        return SmoothFit.of(self.design, straight, smooths, found)

    def copies_to_report(self, is_weighted: bool) -> int:
        return 0 if self._unbuilt else 2 + is_weighted

    @property
    def has_one_residual(self) -> bool:
        return True

    def least_cells(self, rows: int, width: int) -> int:
        built = width - self._unbuilt
        return rows * (built + self._all_knots) + 12 * self._unbuilt**2

    @cached_property
    def _unbuilt(self) -> int:
        return sum(unbuilt_terms(self.design).values())

    def is_slow(self, rows: int) -> bool:
        return rows * self._all_knots + self._unbuilt**2 > _MANY_CELLS

    @property
    def _all_knots(self) -> int:
        return sum(_knots(each) for each in self.design.specials)

    def _space(self, sample: Sample) -> Space:
        design = frozen_like(self.design, self._straight, sample)
        return space_of(factored_matrix_for(design, sample))

    @cached_property
    def _straight(self) -> Design:
        """The model that infinite penalties would leave: each smooth is a straight line."""
        lines = {each.terms[0].key: each.terms[0] for each in self.design.specials}
        terms = (*lines.values(), *(t for t in self.design.terms if t.key not in lines))
        return replace(self.design, terms=terms, specials=(), frozen=None, formula=())

    def _columns(self, space: Space) -> tuple[Smooths, Floats]:
        """The smooths as this sample learns them, and all the columns on its rows."""
        sample, matrix, specials = space.sample, space.matrix, self.design.specials
        owners = matrix.encoding.term_of_column
        lines = [int(np.argmax(owners == index)) for index in range(len(specials))]
        values = [matrix.encoding.column(e.factors[0], len(sample.rows)).values for e in specials]
        is_learned = self.design.frozen is None or sample.parent is None
        splines = (
            [_spline(*each, sample) for each in zip(specials, values, strict=True)]
            if is_learned
            else self._splines_of(sample.root)
        )
        ordinary: Ints = np.setdiff1d(space.kept, lines)
        # Columns that are built share one array with the curves'.
        is_built = not isinstance(matrix.training, Factored)
        first = 0 if is_built else len(ordinary)
        width = len(ordinary) + sum(each.width for each in splines)
        x = np.empty((width - first, len(sample.positions)))
        if is_built:
            x[: len(ordinary)] = matrix.training.T[ordinary]
        found, start, shares = [], len(ordinary), sample.pick(sample.counts) / sample.n
        for special, line, own, spline in zip(specials, lines, values, splines, strict=True):
            if line not in space.kept:
                raise FitError(f"other terms determine the straight part of `{special.label}`")
            part = slice(start, start := start + spline.width)
            curve = spline.columns(sample.pick(own), out=x[part.start - first : start - first])
            if is_learned:
                centres = curve.dot(shares)  # `@` would stop other threads.
                curve -= centres[:, None]
                spline = spline.less(centres)
            found.append(Smooth(special, spline, own, line, part))
        columns = x.T if is_built else beside([selected(matrix.training, ordinary), x.T])
        return Smooths(matrix, ordinary, tuple(found)), columns

    def _splines_of(self, root: Sample) -> list[CubicSpline]:
        def learn() -> list[CubicSpline]:
            return [each.spline for each in self._columns(self._space(root))[0].each]

        return root.cache.get((self, CubicSpline), learn)

    def _solve(self, straight: LinearFit, smooths: Smooths, x: Floats) -> Smoothed:
        sample, family, y = straight.sample, self.target.family, straight.y
        each, weights = np.zeros((len(smooths.each), x.shape[1])), sample.pick(sample.weights)
        for diagonal, smooth in zip(each, smooths.each, strict=True):
            diagonal[smooth.part] = smooth.spline.penalty
        ridge = np.full(x.shape[1], _SLIGHT * straight.separated * weights.mean())
        by, start = Penalties(each, ridge), smooths.like(straight)
        offset = 0.0 if straight.matrix.offset is None else sample.pick(straight.matrix.offset)
        if family.is_least_squares:
            found = reml.least_squares(x, y - offset - x @ start, weights, sample.n, by)
            return found._replace(coefficients=found.coefficients + start)
        problem = GeneralisedReml(family, x, y, offset, sample.pick(sample.counts), weights, by)
        return problem.solve(start * (not straight.separated), straight.theta)


def _spline(special: Special, values: Floats, sample: Sample) -> CubicSpline:
    if (value := special.factors[0].value).learns:
        distinct = np.unique(sample.pick(values))
    else:  # One sort serves every fold.
        every, codes = sample.root.cache.get((numbered, value.key), lambda: numbered(values))
        is_present = np.zeros(len(every), dtype=bool)
        is_present[sample.pick(codes)] = True
        distinct = every.compress(is_present)
    if len(distinct) < _FEWEST_KNOTS:
        few = counted(len(distinct), "distinct value")
        raise FitError(f"`{special.label}` has {few}, and a curve needs {_FEWEST_KNOTS}")
    return CubicSpline.through(distinct, min(_knots(special), len(distinct)))


def _knots(special: Special) -> int:
    return int(special.arguments.get("k", DEFAULT_K))


SMOOTH = SpecialKind(
    name="s",
    description="a smooth curve on `k` knots (10), whose wiggliness is chosen by REML",
    families=("gaussian", "binomial", "poisson", "negbin", "gamma"),
    learner=SmoothModel,
    takes="value",
    arguments=(Argument("k", "whole number", least=_FEWEST_KNOTS, most=_MOST_KNOTS),),
    repeats=True,
    offers=frozenset(["likelihood", "coefficients", "simulation"]),
    noun="additive {family}",
    follows_engine=False,
)
