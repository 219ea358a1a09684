"""A fit with absorbed categories. Its coefficients are the slopes of the other terms."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from evalspec.arrays import Bools, Floats, Ints, is_nested
from evalspec.factored import indicators
from evalspec.learners.absorbed.categories import Categories
from evalspec.learners.absorbed.solution import LEAST_INFORMATION, AbsorbedSolution, Within
from evalspec.learners.fit import Coefficients, Fit, Remark
from evalspec.learners.inference import Gradient, WorkingRegression
from evalspec.learners.linear.extended import ExtendedFit, ExtendedInference
from evalspec.learners.linear.remarks import remarks_on
from evalspec.learners.prediction import NewRows, Prediction
from evalspec.results.exhibits import Exhibit, Listing, ListingColumn

_BASIS_CELLS = 2**22  # Rows × levels. So many indicators are built, where errors need their pull.
_NUDGE = 1e-4  # Residual standard deviations, for a central difference.
_COLUMNS = (ListingColumn("term", "Category", "name"), ListingColumn("levels", "levels", "count"))


@dataclass(frozen=True, eq=False, kw_only=True)
class AbsorbedFit(ExtendedFit):
    """The matrix's intercept is absorbed with the levels, and has the slope 0."""

    categories: Categories
    solution: AbsorbedSolution

    @cached_property
    def counts(self) -> list[Floats]:
        """For each category, the sample's rows at each level."""
        counts = self.sample.pick(self.sample.counts)
        return self.split(self.categories.effects(self.sample, counts).totals)

    def split(self, effects: Floats) -> list[Floats]:
        return np.split(effects, np.cumsum(self.categories.sizes)[:-1])

    def shifts(self, effects: Floats, codes: tuple[Ints, ...]) -> Floats:
        """Each row's sum of effects."""
        pairs = zip(self.by_code(effects), codes, strict=True)
        return sum((own.take(at) for own, at in pairs), np.zeros(len(codes[0])))

    def by_code(self, effects: Floats) -> Iterator[Floats]:
        """Each category's. A level that the sample lacks has the rows' average, as has code -1."""
        empty = self.split(self.solution.is_empty.astype(float))
        for own, counts, is_empty in zip(self.split(effects), self.counts, empty, strict=True):
            finite = counts * (1 - is_empty)
            average = np.average(own, weights=finite if finite.any() else counts)
            yield np.append(np.where(counts > 0, own, average), average)

    def seen(self, codes: tuple[Ints, ...]) -> tuple[Ints, ...]:
        """The codes, with -1 for every level that the sample lacks."""
        pairs = zip(self.counts, codes, strict=True)
        return tuple(np.where(counts[at] > 0, at, -1) for counts, at in pairs)

    def _unseen(self, codes: tuple[Ints, ...]) -> Bools:
        return np.asarray(np.min(self.seen(codes), axis=0) < 0)

    def linear(self, rows: Ints | slice) -> Floats:
        codes = tuple(each[rows] for each in self.categories.codes)
        return super().linear(rows) + self.shifts(self.solution.effects, codes)

    def predict_at(self, positions: Ints) -> Prediction:
        unseen = self._unseen(tuple(each[positions] for each in self.categories.codes))
        means = self._mean(self.linear(positions))
        return self.prediction(means, unseen | self.matrix.unseen[positions])

    def predict(self, rows: NewRows) -> Prediction:
        return self.predict_by(self.solution.slopes, self.solution.effects, rows)

    def predict_by(self, slopes: Floats, effects: Floats, rows: NewRows) -> Prediction:
        matrix, (codes, gaps) = rows.columns_of(self.predicting), self.categories.of(rows)
        linear = matrix.values @ np.r_[0, slopes] + self.shifts(effects, codes) + gaps
        linear += 0 if matrix.offset is None else matrix.offset
        unseen = (matrix.unseen | self._unseen(codes)) & ~np.isnan(linear)
        return self.prediction(self._mean(linear[None]), unseen)

    @cached_property
    def coefficients(self) -> Coefficients:
        names, values, terms = super().coefficients
        return Coefficients(names[1:], values[1:], terms[1:])

    def aligned(self, reference: Fit) -> Floats:
        return super().aligned(reference)[1:]

    @cached_property
    def inference(self) -> "AbsorbedInference | None":  # type: ignore[override]
        is_finite = ~self.solution.is_infinite[self.solution.kept]
        return AbsorbedInference(self._twin()) if is_finite.any() and not self.is_perfect else None

    def remarks(self) -> Iterator[Remark]:
        yield from remarks_on(self, self.infinite[1:])
        pairs = zip(
            self.categories.groupings, self.split(self.solution.is_empty.astype(float)), strict=True
        )
        names = tuple(
            f"{each.label}[{each.level_names[level]}]"
            for each, is_empty in pairs
            for level in np.flatnonzero(is_empty)
        )
        if names:
            message = (
                "Every count is zero within {names}{where}. Those rows are predicted to be zero, "
                "and say nothing of the slopes."
            )
            yield Remark("empty-level", message, names)

    def exhibits(self, level: float) -> Iterator[Exhibit]:
        rows: list[dict[str, str | float | None]] = [
            {"term": each.label, "levels": int(np.count_nonzero(counts))}
            for each, counts in zip(self.categories.groupings, self.counts, strict=True)
        ]
        footnote = (
            f"They take {self.solution.rank:,} degrees of freedom, the intercept's among them."
        )
        yield Listing("absorbed", "Absorbed effects", _COLUMNS, rows, footnote)
        yield from super().exhibits(level)


class AbsorbedInference(ExtendedInference):
    """Of the slopes. As they vary, the effects follow."""

    def __init__(self, fit: AbsorbedFit) -> None:
        self._fit, sample, kept = fit, fit.sample, fit.solution.kept
        information = fit.target.family.expected_information(fit.own_linear[0], fit.theta)
        information = information.clip(min=LEAST_INFORMATION)
        effects = fit.categories.effects(sample, information * sample.pick(sample.weights))
        self.within = Within.of(effects, sample.pick(fit.matrix.values).T[kept + 1])
        every = np.eye(len(fit.matrix.scales))[kept + 1]
        self._to_written = fit.matrix.unscale(every)[:, kept + 1]
        self._to_estimates = self.within.basis.to_columns.T @ self._to_written
        self.absorbed = fit.solution.rank
        super().__init__(fit, fit.solution.is_infinite[kept])
        self._pulls, self.is_whole = self._levels_that_pull()
        self.is_linear = fit.target.family.is_least_squares and self.is_whole

    def _levels_that_pull(self) -> tuple[list[bool], bool]:
        """Whether to build the first category's indicators and the others'; and if that is all.

        Leaving out a group or a time moves the effects of the levels that cross it.
        """
        rows, effects = self._fit.sample.rows, self.within.effects
        sets = [
            self._fit.sample.pick(e) for e in (rows.declared_groups, rows.times) if e is not None
        ]
        crosses = [not all(is_nested(codes, each) for each in sets) for codes in effects.codes]
        needed, sizes = [crosses[0], any(crosses)], [effects.sizes[0], sum(effects.sizes[1:])]
        built = [
            is_needed and size * len(effects.weights) <= _BASIS_CELLS
            for is_needed, size in zip(needed, sizes, strict=True)
        ]
        # The jackknife is over groups, and so misses nothing of a first category within them.
        groups = rows.declared_groups
        is_within = groups is not None and is_nested(
            effects.codes[0], self._fit.sample.pick(groups)
        )
        return built, built[1] == needed[1] and (built[0] == needed[0] or is_within)

    @cached_property
    def slope_basis(self) -> Floats:
        """Directions × rows, without the weights."""
        return self.within.basis.to_columns.T @ self.within.columns

    @cached_property
    def working_regression(self) -> WorkingRegression:
        makers = self.within.effects.first_basis, self.within.effects.further_basis
        levels = [make() for make in compress(makers, self._pulls)]
        basis = np.vstack([self.slope_basis, *levels])
        more = len(basis) - len(self._to_estimates)
        return self._regression_on(basis, np.pad(self._to_estimates, ((0, more), (0, 0))))

    @cached_property
    def leverages(self) -> Floats:
        effects = self.within.effects
        find = effects.estimated_leverages if self.estimates_leverages else effects.leverages
        return find(self.slope_basis)

    @property
    def estimates_leverages(self) -> bool:
        return self.within.effects.estimates_leverages

    def absorbed_variances(self, rows: NewRows) -> Floats:
        fit = self._fit
        variances = self.within.effects.variances(fit.seen(fit.categories.of(rows)[0]))
        is_straight = fit.target.family.is_least_squares and not fit.target.transform
        if is_straight:
            return self.dispersion * variances
        nudge = np.zeros(len(fit.solution.effects))
        nudge[: fit.categories.sizes[0]] = step = _NUDGE * np.sqrt(self.dispersion)
        above, below = (
            fit.predict_by(fit.solution.slopes, fit.solution.effects + each, rows).centre
            for each in (nudge, -nudge)
        )
        return self.dispersion * variances * ((above - below) / (2 * step)) ** 2

    def _rates(self, rows: NewRows) -> tuple[Floats, Floats, tuple[Ints, ...]]:
        """How fast each mean moves with its linear predictor; and the rows' columns and codes."""
        fit = self._fit
        matrix, (codes, gaps) = rows.columns_of(fit.matrix), fit.categories.of(rows)
        linear = matrix.values @ fit.slopes[0] + fit.shifts(fit.solution.effects, codes) + gaps
        return fit.rates(linear, matrix.offset), matrix.values, codes

    def level_gradients(self, rows: NewRows) -> tuple[Floats, Floats, Floats, Ints]:
        rates, values, codes = self._rates(rows)
        return rates, values, self._as_written, codes[0]

    @cached_property
    def _as_written(self) -> Floats:
        """Takes the matrix's columns to the kept ones as written, with the intercept's last."""
        matrix, kept = self._fit.matrix, np.r_[self._fit.solution.kept + 1, 0]
        every = np.eye(len(matrix.scales))[kept]
        return every.T @ np.linalg.inv(matrix.unscale(every)[:, kept]).T

    def gradients(self, rows: NewRows) -> list[Gradient] | None:
        if not self._fit.has_rates:
            return None
        rates, values, codes = self._rates(rows)
        counts = map(len, self._followed)
        levels = (indicators(at % n, n) for at, n in zip(codes, counts, strict=True))
        return [Gradient(each, rates[:, None]) for each in (values, *levels)]

    @property
    def from_gradients(self) -> Floats:
        kept = self._fit.solution.kept + 1
        columns = np.eye(len(self._fit.matrix.scales))[:, kept]
        return (
            np.vstack([columns, *(-each for each in self._followed)]) @ self._as_written[kept, :-1]
        )

    @cached_property
    def _followed(self) -> list[Floats]:
        """For each category, codes × slopes: how far its effects give way to each."""
        each = map(self._fit.by_code, self.within.between)
        return [np.column_stack(own) for own in zip(*each, strict=True)]

    def predict(self, rows: NewRows, estimates: Floats) -> Prediction:
        solution = self._fit.solution
        steps, slopes = (
            np.linalg.solve(self._to_written.T, estimates - self.estimates),
            solution.slopes.copy(),
        )
        slopes[solution.kept] += steps
        return self._fit.predict_by(slopes, solution.effects - steps @ self.within.between, rows)
