"""Checks that a model of a series has the series that it needs."""

from collections.abc import Sequence

from evalspec.design.terms import Special
from evalspec.errors import EvalspecError, Span
from evalspec.expressions import tree
from evalspec.expressions.tree import Expr
from evalspec.learners.forecasting.feeding import least_lag
from evalspec.learners.table import SPECIALS
from evalspec.learners.transform import Transform
from evalspec.plan.formulas.algebra import RightSide
from evalspec.plan.formulas.routes import route
from evalspec.plan.rows.frame import ModelFrame
from evalspec.plan.rows.setting import Setting
from evalspec.plan.rows.timeline import calendar_note, clock_in, need_series


def of_series(specials: Sequence[Special]) -> list[Special]:
    return [each for each in specials if SPECIALS[each.name].reads]


def check_series(specials: Sequence[Special], setting: Setting, span: Span) -> None:
    for special in of_series(specials):
        what = f"`{special.label}`"
        need_series(setting.view, what, span)
        for option in ("weights", "frequency"):
            if getattr(setting.structure, option):
                message = f"{what} takes each time once, and so cannot use `{option}`"
                raise EvalspecError(message, span, f"remove `{option}`")
        if SPECIALS[special.name].reads == "seasons" and clock_in(setting.view).calendar.period < 2:
            message = f"{what} needs a period, and these times show none"
            raise EvalspecError(
                message, span, "say how many make a round, as in `with period = 12`"
            )
        setting.binder.remarks.add(calendar_note(setting.view))


def check_regressors(side: RightSide, response: Expr, span: Span) -> None:
    """A series model takes its regressors as known at every origin."""
    if not (models := of_series(side.specials)):
        return
    own = {_unnamed(route(response)[0]).key, _unnamed(response).key}
    for factor in (*(factor for term in side.terms for factor in term.factors), *side.offsets):
        if least_lag([factor.value], own) < float("inf"):
            message = f"`{factor.label}` cannot stand beside `{models[0].label}`"
            hint = "the model has the response's past already: raise the `p` of `arima(p, d, q)`"
            raise EvalspecError(message, span, hint)


def fed_by(scale: Expr, frame: ModelFrame, has_classes: bool) -> tuple[Expr, Transform | None]:
    """What a prediction of `scale` tells a lag: for `log(y)`, it is `y`, by the way back."""
    base, steps = route(scale)
    if steps and not has_classes and Transform(steps).is_monotone(frame.column(base).values):
        return _unnamed(base), Transform(steps)
    return _unnamed(scale), None


def _unnamed(expr: Expr) -> Expr:
    while isinstance(expr, tree.Defined):
        expr = expr.parts[0]
    return expr
