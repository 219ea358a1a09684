"""What standard errors, tests and effects need of a model, so that each is written once."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from evalspec.arrays import Floats, Ints, sums_by
from evalspec.factored import mixed, row_squares, summed
from evalspec.learners.prediction import NewRows, Prediction
from evalspec.results.common import Uncertainty

Dependence = Literal["group", "time"]

WHOLE = 1 - 1e-8  # A leverage beyond this is 1, but for rounding.
# Degrees of freedom for each row's or time's worth of an estimate. At 1, intervals are wider than
# they need be, since residuals that are enlarged for their leverage err on the large side.
DF_BY_CARRIER = 1.5


class LevelBasis(NamedTuple):
    """Further columns of a basis, one for each level of a category. They are never built.

    They bring further estimates: the intercept, and then each level against the first.
    """

    codes: Ints
    values: Floats  # Each row's entry, in the column of its level.
    scales: Floats  # How far each column moves the effect of its level.
    from_basis: Floats  # The other columns × these estimates.
    dispersion: float
    least_share: float  # Of the model's own variances, below which default ones never fall.


@dataclass(frozen=True, eq=False)
class WorkingRegression:
    """A fit as the last step of iterated least squares, with the weights folded in.

    To first order, the estimates miss the truth by `errors @ basis @ to_estimates`.
    """

    basis: Floats  # Rows × columns, orthonormal: times its transpose, it is the hat matrix.
    residuals: Floats  # Pearson's.
    to_estimates: Floats  # Columns × estimates.
    levels: LevelBasis | None = None

    @cached_property
    def leverages(self) -> Floats:
        own = row_squares(self.basis)
        return own + self.levels.values**2 if self.levels else own

    @property
    def loadings(self) -> Floats:
        """Rows × estimates: how far each row's error moves each estimate."""
        return mixed(self.basis, self.to_estimates)

    def steps(self, labels: Ints, errors: Floats) -> Floats:
        """Sets × columns: how far the errors of each set of rows move the fit."""
        return summed(self.basis, labels, weights=errors)

    def level_steps(self, labels: Ints, errors: Floats) -> Any:
        """The same in the columns of the `levels`, as a sparse matrix."""
        from scipy.sparse import csr_array

        assert self.levels
        shape = labels.max() + 1, len(self.levels.scales)
        return csr_array((errors * self.levels.values, (labels, self.levels.codes)), shape)

    def moves(self, labels: Ints, errors: Floats) -> Floats:
        """Sets × the estimates and then those of the `levels`."""
        steps, to_levels, own = self._level_moves(labels, errors)
        found = steps @ np.hstack([np.pad(self.to_estimates, ((0, 1), (0, 0))), to_levels])
        found[own.row, own.col + self.to_estimates.shape[1]] += own.data
        return found

    def implicit_moves(self, labels: Ints, errors: Floats) -> Any:
        """The same as an operator, which holds only their factors."""
        from scipy.sparse import csr_array, hstack
        from scipy.sparse.linalg import aslinearoperator

        steps, to_levels, own = self._level_moves(labels, errors)
        to_all = np.hstack([np.pad(self.to_estimates, ((0, 1), (0, 0))), to_levels])
        own = hstack([csr_array((len(steps), self.to_estimates.shape[1])), own], "csr")
        return aslinearoperator(steps) @ aslinearoperator(to_all) + aslinearoperator(own)

    def level_squares(self, labels: Ints, errors: Floats) -> Floats:
        """The sum over the sets of each level's squared `moves`, which are not built."""
        steps, to_levels, own = self._level_moves(labels, errors)
        shared = steps.T @ steps @ to_levels + 2 * (own.T @ steps).T
        return np.einsum("ji,ji->i", shared, to_levels) + sums_by(
            own.col, own.data**2, own.shape[1]
        )

    def _level_moves(self, labels: Ints, errors: Floats) -> tuple[Floats, Floats, Any]:
        """Two factors for what moves every level, and the sparse moves of each one's own rows."""
        levels = self.levels
        assert levels
        own = self.level_steps(labels, errors) * levels.scales
        is_level = np.arange(len(levels.scales)) > 0
        steps = np.column_stack([self.steps(labels, errors), -(own @ ~is_level)])
        return steps, np.vstack([levels.from_basis, is_level]), own.tocoo()


class Gradient(NamedTuple):
    """Of each row's prediction, in the coefficients of some columns: the product of the three."""

    values: Any  # Rows × columns. It need only multiply as an array does.
    rates: Floats  # Rows × classes, or × 1.
    gains: Floats | None = None  # Columns × classes, unless all are 1.


class GroupVariances(NamedTuple):
    """For each row that a model with random effects predicts, on the scale of the response."""

    of_mean: Floats  # Its whole error, where a group of the row is known; else NaN.
    of_new: Floats  # That of the effects of the row's new groups.


class Inference(ABC):
    """Of the fit's coefficients that are not aliased. Rows are those present in its sample.

    A model must give `estimates`, `df`, `covariance` and `predict`. The rest say which standard
    errors it takes by default, and `statements/standard_errors` decides from them alone.
    """

    estimates: Floats
    df: float  # Of the t distribution that goes with `covariance`; infinite for the normal.
    description = "classical standard errors"  # Of `covariance`, for a sentence.
    # Whether `covariance` rests on a variance that the rows need not have. Independent rows then
    # get HC3, as they do in any weighted fit that has an `influence`.
    assumes_variance = False
    # Whether `working_regression` is the fit itself, so that leaving rows out needs no refit.
    is_linear = False
    absorbed = 0  # The parameters that are fitted beside the `estimates`.
    is_whole = True  # Whether `working_regression` has all that leaving out a group would move.
    # The declared structure that `covariance` allows for already, as an ARIMA model's does `time`.
    allows_for: frozenset[Dependence] = frozenset()
    # Whether it has errors that several declared groups share. Leaving one out misses those.
    reaches_across_groups = False

    @property
    @abstractmethod
    def covariance(self) -> Floats:
        """The model's own, which takes all its assumptions as true."""

    @property
    def each_df(self) -> Floats | None:
        """Each estimate's degrees of freedom under `covariance`, where they differ."""
        return None

    @property
    def telling_share(self) -> float:
        """A robust covariance is as noisy as a plain sandwich on this share of the rows."""
        return 1.0

    def df_of_sums(self, contrasts: Floats) -> Floats | None:
        """As `each_df`, for each row's sum of the estimates."""
        return None

    @property
    def widened_errors(self) -> Uncertainty | None:
        """The default in place of `covariance`, where the model's own check refutes that."""
        return None

    @property
    def least_variances(self) -> Floats | None:
        """The default errors of independent rows never fall below the roots of these."""
        return None

    @property
    def filling_covariance(self) -> Floats | None:
        """What the estimation of `impute`'s fills adds, to errors that do not refit the model."""
        return None

    @property
    def bias_covariance(self) -> Floats | None:
        """What a penalty's bias adds to robust errors. `covariance` has it already."""
        return None

    @property
    def tuning_covariance(self) -> Floats | None:
        """What the estimation of its penalties adds to default errors."""
        return None

    def contrasts_of(self, term: str) -> Floats | None:
        """Sums × estimates to test in place of a penalised term's own, which are not all free."""
        return None

    def absorbed_variances(self, rows: NewRows) -> Floats | None:
        """What absorbed effects add to the variance of each row's mean, beside the estimates."""
        return None

    @property
    def working_regression(self) -> WorkingRegression | None:
        """Where there is one, errors under `group` and `time` are corrected for the fit's pull."""
        return None

    @property
    def influence(self) -> Floats | None:
        """Rows × estimates: each row's score times the inverse information.

        Its cross-product is the sandwich (White 1982), and its sums over groups or times give the
        others. A model whose likelihood is no sum over rows has none. Beside a category of many
        levels it may be `Factored`, as may the basis of `working_regression`.
        """
        working = self.working_regression
        return None if working is None else working.loadings * working.residuals[:, None]

    @property
    def has_influence(self) -> bool:
        return self.working_regression is not None or self.influence is not None

    @property
    def leverages(self) -> Floats | None:
        """The diagonal of the hat matrix, where the model has one."""
        working = self.working_regression
        return None if working is None else working.leverages

    @property
    def estimates_leverages(self) -> bool:
        """Whether those come from random projections, which a report must then say."""
        return False

    @property
    def score_residuals(self) -> Floats | None:
        """Rows × any: the rows' errors, from which their serial correlation is judged."""
        return self.influence

    @abstractmethod
    def predict(self, rows: NewRows, estimates: Floats) -> Prediction:
        """What the fit would predict with other estimates: all that the delta method needs."""

    def gradients(self, rows: NewRows) -> Iterable[Gradient] | None:
        """A model that has a formula for them spares a prediction of each row for each estimate."""
        return None

    @property
    def from_gradients(self) -> Floats:
        """The columns of all its `gradients` × estimates: the chain rule."""
        raise NotImplementedError

    def level_gradients(self, rows: NewRows) -> tuple[Floats, Floats, Floats, Ints] | None:
        """Where `working_regression` has `levels`: each row's gradient, in parts.

        They are its mean's rate, its columns, what takes those to the columns as written with the
        intercept's last, and its level (-1 if unseen).
        """
        return None

    def group_variances(self, rows: NewRows) -> GroupVariances | None:
        """Where predictions also rest on the effects of groups, which are not among `estimates`."""
        return None
