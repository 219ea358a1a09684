"""The plan of a `bootstrap`."""

import math
from dataclasses import dataclass

from evalspec import limits
from evalspec.errors import EvalspecError, counted, listed
from evalspec.plan.rows.setting import Setting, bind_setting
from evalspec.resampling.intervals import INTERVALS
from evalspec.statements.bootstrap.schemes import Resampling, bind_resampling, read_scheme
from evalspec.statements.bootstrap.statistics import OfColumns, OfModel, bind_statistics
from evalspec.statements.kind import Above
from evalspec.syntax import nodes
from evalspec.syntax.arguments import look_up, name_of, share, whole_number

BOOTSTRAP_OPTIONS = {
    "reps": "how many resamples a bootstrap draws (2000)",
    "level": "the confidence level of the intervals (0.95)",
    "ci": f"the kind of bootstrap interval: {listed(list(INTERVALS), last='or')}",
}
# Below these sizes a 95% BCa interval falls short, and above them the others only cost time.
_FEW_GROUPS = 50  # With fewer, `calibrated` covers better than `studentized`.
_MANY_GROUPS = 200
_MANY_ROWS = 10_000  # For a mean, whose standard error needs only totals.
_MANY_MODEL_ROWS = 1000  # Each resample of a model then needs a pass over its rows.
_MANY_COEFFICIENTS = 50


@dataclass(frozen=True)
class BootstrapPlan:
    setting: Setting
    statistics: OfColumns | OfModel
    resampling: Resampling
    reps: int
    level: float
    # The first that is defined is given. One that was asked for has no others after it.
    intervals: tuple[str, ...]

    def describe(self) -> list[str]:
        lines = [
            *self.statistics.describe(self.setting),
            f"{counted(self.reps, 'resample')} by {self.resampling.label}",
        ]
        if isinstance(self.statistics, OfModel) and self.statistics.wanted == ("selection",):
            return lines
        return [*lines, f"{100 * self.level:g}% {self.intervals[0]} intervals"]


def plan_bootstrap(statement: nodes.Analysis, above: Above) -> BootstrapPlan:
    arguments = (part for call in statement.clause("by") for part in call.parts)
    columns = [part for part in arguments if not isinstance(part, nodes.Keyword)]
    setting = bind_setting(statement, above.catalog, BOOTSTRAP_OPTIONS, columns)
    options, reps = setting.options, 2000
    if "reps" in options:
        reps = whole_number(options["reps"], "`reps`", least=2)
        limits.REPS.check(reps, options["reps"].span)
    level = share(options["level"], "`level`") if "level" in options else 0.95
    scheme = read_scheme(setting)
    statistics = bind_statistics(
        setting, above.catalog, [scheme.strata.value] if scheme.strata else []
    )
    resampling = bind_resampling(scheme, statistics)
    limits.REPLICATES.check(reps * statistics.width, statement.span)
    if isinstance(statistics, OfModel):
        limits.FITS.check(reps * statistics.entry.recipe.fits, statement.span)
    intervals = (
        (_interval(setting, statistics, resampling),)
        if "ci" in options
        else _default_intervals(statistics, resampling)
    )
    return BootstrapPlan(setting, statistics, resampling, reps, level, intervals)


def _default_intervals(statistics: OfColumns | OfModel, resampling: Resampling) -> tuple[str, ...]:
    units = resampling.independent.units
    groups = units.count if resampling.noun == "group" else math.inf
    if not resampling.scheme.is_independent or groups < _FEW_GROUPS:
        return ("calibrated",)
    otherwise = "calibrated" if groups < _MANY_GROUPS else "bca"
    if resampling.scheme.simulates:  # BCa's jackknife leaves out rows, and none were drawn.
        otherwise = "percentile"
    is_small = units.rows <= _MANY_ROWS
    if isinstance(statistics, OfModel):
        is_small = units.rows <= _MANY_MODEL_ROWS and statistics.width <= _MANY_COEFFICIENTS
    if is_small and not statistics.without_standard_error:
        return "studentized", otherwise
    return (otherwise,)


def _interval(setting: Setting, statistics: OfColumns | OfModel, resampling: Resampling) -> str:
    has_blocks = not resampling.scheme.is_independent
    name = name_of(setting.options["ci"], "`ci`")
    look_up(name, INTERVALS, "interval")
    if name.text == "bca" and has_blocks:
        message = "`bca` needs independent rows or groups, and this resamples blocks"
        raise EvalspecError(message, name.span, "leave `ci` out, or write `ci = percentile`")
    if name.text == "studentized" and (other := statistics.without_standard_error):
        message = f"`studentized` is for `mean` and a plain model's `coef`, not for {other}"
        raise EvalspecError(message, name.span, "leave `ci` out, or write `ci = percentile`")
    return name.text
