"""The result of `fit`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Literal, TypeAlias

from evalspec.results.common import Outcome, Residuals, Result, data_frame
from evalspec.results.exhibits import Exhibit

if TYPE_CHECKING:
    import pandas as pd

# A curve is any term whose coefficients are those of basis columns.
TermForm: TypeAlias = Literal["number", "category", "interaction", "curve"]
RATIOS = ("ratio", "ratio_lower", "ratio_upper")


@dataclass(frozen=True)
class Coefficient:
    name: str
    estimate: float | None  # None for an aliased column.
    se: float | None = None
    lower: float | None = None
    upper: float | None = None
    p: float | None = None
    # The exponentials of the estimate and its limits, where the link makes ratios of them.
    ratio: float | None = None
    ratio_lower: float | None = None
    ratio_upper: float | None = None


@dataclass(frozen=True)
class JointTest:
    """That `df` sums of coefficients are all zero. It has no `p` where the errors cannot tell."""

    df: float
    statistic: float | None = None  # F, or χ² where there is no `df_residual`.
    p: float | None = None
    df_residual: float | None = None


@dataclass(frozen=True)
class FittedTerm:
    name: str
    test: JointTest
    form: TermForm
    columns: tuple[str, ...]  # The names of its coefficients.
    is_margin: bool  # Of an interaction, so that its coefficients hold only where the rest is 0.
    span: float  # A large change in it: two standard deviations, or the step between two values.


@dataclass(frozen=True)
class NestedTest:
    """Of what a model adds to an earlier one, or drops from it."""

    method: Literal["Wald", "F", "likelihood ratio", "boundary likelihood ratio"]
    test: JointTest
    against: str = ""  # The earlier one's label.
    is_smaller: bool = False


@dataclass(frozen=True, kw_only=True, repr=False)
class FitResult(Result):
    kind = "fit"

    formula: str
    outcome: Outcome
    coefficients: tuple[Coefficient, ...]
    fitted_terms: tuple[FittedTerm, ...] = ()
    level: float
    # How the standard errors were found, for a sentence. None where there are none.
    errors: str | None
    is_hotelling: bool = False  # Whether joint tests allow for the noise of a sandwich.
    # Those that apply, of `aic`, `bic`, `log_likelihood`, `r2`, `adj_r2`, `sigma`, `deviance`,
    # `deviance_explained`, `theta`, `dispersion`, `penalty`, `events`, `concordance` and `pinball`.
    statistics: dict[str, float | None]
    parameters: float | None
    selected: tuple[str, ...] | None = None
    procedure: str | None = None  # For a sentence: "forward selection by AIC".
    residuals: Callable[[], Residuals | None] = field(compare=False)
    exhibits: tuple[Exhibit, ...] = field(default=(), compare=False)

    @property
    def table(self) -> pd.DataFrame:
        figures = ("estimate", "se", "lower", "upper", "p", *RATIOS * bool(self.outcome.ratio))
        columns = {name: [getattr(each, name) for each in self.coefficients] for name in figures}
        return data_frame("name", [each.name for each in self.coefficients], columns)

    @property
    def terms(self) -> pd.DataFrame:
        """The test of each term, whole."""
        return _tests("term", {each.name: each.test for each in self.fitted_terms})


@dataclass(frozen=True, kw_only=True, repr=False)
class SeveralFits(Result):
    """Models on the same rows. Its own `model` and `predict` are those of the last."""

    kind = "fit"

    models: Mapping[str, FitResult]  # By label, in written order.
    nested_tests: Mapping[str, NestedTest]  # By the label of the later of the two.
    likelihoods_compare: bool

    @property
    def last(self) -> FitResult:
        return list(self.models.values())[-1]

    @property
    def outcome(self) -> Outcome:
        return self.last.outcome

    @property
    def table(self) -> pd.DataFrame:
        """The models' tables one under another, with the label first in the index."""
        import pandas as pd

        return pd.concat({label: e.table for label, e in self.models.items()}, names=["model"])

    @property
    def nested(self) -> pd.DataFrame:
        """The test of what each model adds to an earlier one, or drops from it."""
        table = _tests("model", {label: each.test for label, each in self.nested_tests.items()})
        return table.assign(against=[each.against for each in self.nested_tests.values()])


def _tests(index: str, tests: Mapping[str, JointTest]) -> pd.DataFrame:
    rows = [asdict(each) for each in tests.values()]
    columns = {key: [row[key] for row in rows] for key in ("df", "df_residual", "statistic", "p")}
    return data_frame(index, list(tests), columns)
