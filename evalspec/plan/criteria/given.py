"""Checks the metrics of predictions that were made elsewhere, and spots those that are refitted."""

from collections.abc import Sequence

import numpy as np

from evalspec.arrays import Floats
from evalspec.column import Column
from evalspec.errors import EvalspecError, FitError, Span
from evalspec.learners.given import GIVEN, Form, class_codes, form_of
from evalspec.metrics import Metric
from evalspec.plan.candidates import Candidates, Entry
from evalspec.plan.recipes.learners import LearnerRecipe
from evalspec.plan.recipes.recipe import PlainRecipe
from evalspec.results.common import Note

_MOST_LOOKED_AT = 10_000  # Rows. They tell well enough what a column looks like.
_LEAST_VALUES = 8  # With fewer, a column between 0 and 1 is more likely a dose or an indicator.
_MOST_ERROR = 0.75  # Of the response's variance: a predictor on another scale does far worse.
_SURELY_REVERSED = -3.0  # A correlation with the event, in standard errors.


def is_given(entry: Entry) -> bool:
    return isinstance(entry.recipe, LearnerRecipe) and entry.recipe.kind is GIVEN


def _column(entry: Entry, candidates: Candidates) -> Column:
    return candidates.frame.column(entry.recipe.side.terms[0].factors[0].value)


def given_form(entry: Entry, candidates: Candidates) -> Form | None:
    """None for a candidate that is fitted here."""
    if not is_given(entry):
        return None
    return candidates.everything.cache.get(("form", entry.label), lambda: _form(entry, candidates))


def _form(entry: Entry, candidates: Candidates) -> Form:
    column, target, span = _column(entry, candidates), entry.response.target, entry.node.span
    form = form_of(column, target)
    if form == "number" and column.kind == "text":
        message = f"`{entry.label}` holds text, and `{entry.response.factor.label}` is a number"
        raise EvalspecError(message, span, "give a column of numbers")
    if form == "class":
        try:
            class_codes(column, target.classes)
        except FitError as error:
            hint = "give the predicted class, spelled as the response spells it"
            raise EvalspecError(f"`{entry.label}` cannot be scored: {error}", span, hint) from None
    return form


def usual_metrics(candidates: Candidates) -> tuple[str, ...]:
    """Those that suit what is given; none where the family's own does."""
    forms = {given_form(entry, candidates) for entry in candidates.entries}
    if "score" in forms:
        return ("auc",)
    if "class" in forms:
        return "error", "balanced_accuracy"
    return ("logloss", "auc") if forms == {"probability"} else ()


def check_given(metrics: Sequence[Metric], candidates: Candidates, span: Span) -> None:
    _refuse_other_event(candidates)
    has_threshold = "threshold" in candidates.setting.options
    for entry in candidates.entries:
        form = given_form(entry, candidates)
        for metric in metrics:
            if form == "score" and not (metric.ranks or (metric.classifies and has_threshold)):
                values = _column(entry, candidates).values
                message = (
                    f"`{metric.name}` needs probabilities, and `{entry.label}` runs from "
                    f"{np.nanmin(values):g} to {np.nanmax(values):g}"
                )
                way = "set a `threshold`" if metric.classifies else "for log odds, `plogis(…)`"
                raise EvalspecError(message, span, f"any score has an `auc`; or {way}")
            if form == "class" and metric.name in ("logloss", "deviance", "calibration_slope"):
                message = f"`{metric.name}` needs probabilities, and `{entry.label}` holds classes"
                raise EvalspecError(message, span, "use `error`, `balanced_accuracy` or `f1`")


def _refuse_other_event(candidates: Candidates) -> None:
    """Of `sick` and `well`, the alphabet makes `well` the event, and a risk score does not."""
    forms = ("probability", "score")
    scores = [each for each in candidates.entries if given_form(each, candidates) in forms]
    if not scores or (response := scores[0].response).target.predicted != "two classes":
        return
    if candidates.frame.column(response.factor.value).kind != "text":
        return
    if all(_is_reversed(_column(each, candidates).values, response.target.y) for each in scores):
        label, (other, event) = response.factor.label, response.target.classes
        raise EvalspecError(
            f"`{scores[0].label}` seems to predict `{other}`, but the event is `{event}`, "
            f"the later class of `{label}`",
            scores[0].node.span,
            f'name the event: write `({label} == "{other}") ~ …`, or `({label} == "{event}") ~ …`',
        )


def _is_reversed(score: Floats, events: Floats) -> bool:
    with np.errstate(all="ignore"):
        return bool(np.corrcoef(score, events)[0, 1] * np.sqrt(len(events)) < _SURELY_REVERSED)


def refitted_notes(candidates: Candidates) -> list[Note]:
    """Refitting a prediction mends its calibration, and even its sign, before it is scored."""
    sides = (entry.recipe.side for entry in candidates.entries)
    # A column that a rival uses beside others is plainly meant as a predictor.
    combined = {term.key for side in sides if len(side.terms) > 1 for term in side.terms}
    for entry in candidates.entries:
        side = entry.recipe.side
        if not isinstance(entry.recipe, PlainRecipe) or len(side.terms) != 1 or side.specials:
            continue
        if side.terms[0].key in combined:
            continue
        factor, *others = side.terms[0].factors
        if not others and factor.form == "number" and _looks_predicted(entry, candidates):
            message = (
                f"`{factor.label}` looks like a prediction of `{entry.response.factor.label}`, yet "
                "is fitted here as a predictor, which rescales it and may reverse it. To score it "
                f"as it stands, write `given({factor.label})`."
            )
            return [Note("looks-given", message)]
    return []


def _looks_predicted(entry: Entry, candidates: Candidates) -> bool:
    target, some = (
        entry.response.target,
        slice(None, None, 1 + len(entry.response.target.y) // _MOST_LOOKED_AT),
    )
    values = _column(entry, candidates).values[some]
    if not np.isfinite(values).all() or candidates.frame.rows.times is not None:
        return False
    if target.predicted == "two classes":
        return 0 <= values.min() <= values.max() <= 1 and len(np.unique(values)) >= _LEAST_VALUES
    y = target.y[some]
    return target.predicted == "numbers" and np.mean((y - values) ** 2) < _MOST_ERROR * y.var()
