"""Metrics whose meaning depends on the candidates' families."""

from dataclasses import replace

import numpy as np

from evalspec.arrays import Floats
from evalspec.errors import EvalspecError, Span, listed
from evalspec.metrics import Metric
from evalspec.metrics.counts import COUNT_LOGLOSS
from evalspec.metrics.quantiles import pinball_at
from evalspec.metrics.survival import has_ordered_pair
from evalspec.plan.candidates import Candidates


def as_meant(metric: Metric, candidates: Candidates, span: Span) -> Metric:
    """The metric that this name stands for among these candidates, which it must treat alike."""
    entries = candidates.entries
    families = [entry.response.target.family for entry in entries]
    if metric.name == "pinball":
        quantiles = sorted({each.quantile for each in families if each.quantile is not None})
        if not quantiles:
            raise EvalspecError("`pinball` scores a quantile", span, "add `as quantile(0.5)`")
        if len(quantiles) > 1:
            message = f"the quantiles {listed([f'{each:g}' for each in quantiles])} are no rivals"
            hint = "each has a loss of its own, so give each a `compare` of its own"
            raise EvalspecError(message, span, hint)
        return pinball_at(quantiles[0])
    if metric.name == "concordance" and candidates.differ_in_strata:
        message = "concordance counts pairs within strata, and these candidates differ in theirs"
        raise EvalspecError(message, span, "give every candidate the same `strata(…)`")
    if metric.name == "logloss" and all(each.response == "count" for each in families):
        for entry, family in zip(entries, families, strict=True):
            # Poisson's distribution is the only one that a mean determines.
            is_whole = family.shape == () or (family.shape and "likelihood" in entry.offers)
            if entry.response.target.transform or not is_whole:
                message = f"`logloss` needs the chance of each count, and `{entry.label}` has none"
                raise EvalspecError(message, span, "use `metric = mse` or `mae`")
        # A mean alone is then no baseline: any spread would beat Poisson's, with no predictor.
        shapes = {part for each in families for part in each.shape or ()}
        return replace(COUNT_LOGLOSS, needs=tuple(sorted(shapes)))
    return metric


def why_unranked(metric: Metric, observed: Floats) -> str | None:
    """What these rows hold, where it is too little for a metric of their order."""
    if metric.name == "concordance":
        return None if has_ordered_pair(observed) else "no event that another row outlasts"
    return None if np.ptp(observed) else "only one class"
