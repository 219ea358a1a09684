"""The covariance of a fit's coefficients, as the declared structure demands."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from evalspec.errors import EvalspecError
from evalspec.learners.fit import Fit
from evalspec.learners.learner import Learner
from evalspec.plan.rows.setting import Setting
from evalspec.results.common import Uncertainty
from evalspec.statements.standard_errors import grouped, independent, serial
from evalspec.statements.standard_errors.independent import rescaled
from evalspec.statements.standard_errors.levels import with_levels
from evalspec.syntax.arguments import choice
from evalspec.workers import Workers

_BY_NAME = {"classical": independent.classical, "hc1": independent.hc1, "hc3": independent.hc3}
SE_OPTION = {"se": "standard errors of independent rows: `classical` (R's), `hc1` or `hc3`"}


def requested_errors(setting: Setting) -> str | None:
    """What `with se = …` names. A statement's plan calls this, so that a mistake costs no work."""
    if (node := setting.options.get("se")) is None:
        return None
    name = choice(node, _BY_NAME, "kind of standard error")
    for option in ("group", "time"):
        if getattr(setting.structure, option):
            message = f"`se = {name}` treats the rows as independent, and `{option}` says otherwise"
            hint = f"remove `se` for errors that allow for `{option}`, or remove `{option}`"
            raise EvalspecError(message, node.span, hint)
    return name


def uncertainty_of(
    fitted: Fit, frozen: Callable[[], Learner], workers: Workers, requested: str | None = None
) -> Uncertainty | None:
    """The one source of standard errors. They take the fit's terms as fixed beforehand.

    `frozen` makes a learner of those terms that keeps the bases and scales of all the rows.
    """
    if (inference := fitted.inference) is None:
        return None
    if requested not in (None, "classical") and not inference.has_influence:
        message = f"`se = {requested}` needs a model whose likelihood is a sum over its rows"
        raise EvalspecError(message, hint="remove `se`")
    if requested:
        found = with_levels(_BY_NAME[requested](inference), fitted, requested)
    else:
        found = _by_default(fitted, frozen, workers)
    if not found.is_classical and (bias := inference.bias_covariance) is not None:
        description = f"{found.description}, plus the bias of smoothing"
        found = replace(found, covariance=found.covariance + bias, description=description)
    if not requested and (tuning := inference.tuning_covariance) is not None:
        description = f"{found.description}; a curve's also allow for the choice of its penalty"
        found = replace(found, covariance=found.covariance + tuning, description=description)
    # An estimate that is infinite has no error of any kind.
    is_lost = np.isnan(np.diag(inference.covariance))
    return replace(found, covariance=np.where(is_lost | is_lost[:, None], np.nan, found.covariance))


def _by_default(fitted: Fit, frozen: Callable[[], Learner], workers: Workers) -> Uncertainty:
    inference, rows = fitted.inference, fitted.sample.rows
    assert inference is not None
    groups = None if "group" in inference.allows_for else rows.declared_groups
    if rows.times is not None and groups is not None and not groups.any():
        groups = None  # One series of a panel, as `where` may leave.
    if groups is None:
        found = independent.by_default(inference, rows.weights is not None)
        found = with_levels(found, fitted, None)
        if (added := inference.filling_covariance) is not None:
            description = f"{found.description}, plus the error of the imputed values"
            found = replace(found, covariance=found.covariance + added, description=description)
    else:
        found = grouped.jackknife(fitted, frozen, workers)
        if inference.reaches_across_groups:
            own = (inference.widened_errors or inference).covariance
            both = np.maximum(found.covariance.diagonal(), own.diagonal())
            description = f"{found.description}, never below the model's own"
            found = replace(
                found, covariance=rescaled(found.covariance, both), description=description
            )
    if rows.times is None or "time" in inference.allows_for or not inference.has_influence:
        return found
    if groups is None:
        return serial.in_time(inference, rows.times, found)
    return serial.two_way(inference, groups, rows.times, found)
