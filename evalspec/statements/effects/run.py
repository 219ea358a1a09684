"""Runs `effects`."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from evalspec.errors import EvalspecError, counted, listed
from evalspec.learners.fit import Fit
from evalspec.results.common import Note, finite
from evalspec.statements.effects.plan import EffectsPlan, predictors_for
from evalspec.statements.effects.result import FIGURES, Effect, EffectsResult
from evalspec.statements.final import failing_as
from evalspec.statements.marginal.averages import Averages, Curve, Summed
from evalspec.statements.marginal.predictors import (
    Predictor,
    beneath,
    factors_with_effects,
)
from evalspec.student import critical, two_sided_p
from evalspec.syntax.writing import written
from evalspec.workers import Workers

_MOST_LEVELS = 60  # Of a predictor that the statement does not name,
_MOST_NAMED_LEVELS = 1_000  # and of one that it does.
_ROUNDING = 1e-9  # A change of less than this share of the predictions is none.


def run_effects(plan: EffectsPlan, workers: Workers) -> EffectsResult:
    model, level = plan.question.questioned(workers, in_part=True), plan.question.level
    averages, notes = Averages(model, plan.among), list(plan.notes)
    effects: list[Effect] = []
    curves: list[Curve] = []
    with failing_as(model.entry):
        for predictor in _predictors(plan, averages, notes):
            measure = _contrasts if predictor.is_category else _slopes
            curve, own = measure(averages, predictor, level)
            curves.append(curve)
            effects += own
            notes += _notes_on(averages, predictor)
    if not effects and not notes:
        message = f"`{model.entry.formula}` has no predictor"
        raise EvalspecError(message, hint="for its one prediction, write `predict using NAME`")
    if effects and all(each.estimate is None for each in effects):
        raise _nothing_predicted(plan)
    if model.why_no_errors:
        notes.append(
            Note("no-inference", f"There are no intervals, because {model.why_no_errors}.")
        )
    elif lost := list(dict.fromkeys(f"`{each.predictor}`" for each in effects if _is_lost(each))):
        message = (
            f"There is no interval for an effect of {listed(lost, last='or')} that rests on a "
            "coefficient with no standard error."
        )
        notes.append(Note("no-inference", message))
    shared = plan.question.heading(model, [*notes, *_dropped(model.fit)])
    shared.update(rows_used=len(averages.positions))
    return EffectsResult(
        **shared, effects=tuple(effects), lines=tuple(curves), is_wide_step=not averages.is_smooth
    )


def _dropped(fit: Fit) -> Iterator[Note]:
    if (found := fit.coefficients) is not None and (is_dropped := np.isnan(found.values)).any():
        names = listed([f"`{each}`" for each in compress(found.names, is_dropped)], most=4)
        message = (
            f"The fit dropped {names}, as constant or determined by other columns. Effects take a "
            "dropped coefficient as 0, so those of the predictors involved depend on that choice."
        )
        yield Note("aliased", message)


def _is_lost(effect: Effect) -> bool:
    """An effect of exactly 0 has no error either, for want of any."""
    return effect.se is None and bool(effect.estimate)


def _nothing_predicted(plan: EffectsPlan) -> EvalspecError:
    if plan.question.at is None:
        return EvalspecError("the model cannot predict all of its rows at other values")
    message = f"not every stratum was followed until {plan.question.at:g}"
    return EvalspecError(message, hint="give `at` an earlier time")


def _predictors(plan: EffectsPlan, averages: Averages, notes: list[Note]) -> list[Predictor]:
    """Those that can be described. The others go in `notes`."""
    design, found = averages.model.fit.design, dict[str, Predictor]()
    for asked in plan.asked:
        own = predictors_for(asked, [*factors_with_effects(design), *design.offsets])
        found |= {each.value.key: each for each in own}
        if not own and asked.value.key in beneath(design.values):
            message = f"`{written(asked.node)}` only groups the rows, and has no effect to report"
            raise EvalspecError(message, asked.node.span, "to describe it, make it a plain term")
        if not own:
            message = f"The model makes no use of `{written(asked.node)}`, so it has no effect."
            notes.append(Note("not-in-model", message))
    most, kept = _MOST_NAMED_LEVELS if plan.asked else _MOST_LEVELS, []
    for each in found.values() if plan.asked else averages.predictors:
        values = averages.model.rows.column(each.value).values
        if np.nanmin(values) == np.nanmax(values):
            notes.append(Note("constant", f"`{each.name}` does not vary, and is left out."))
        elif each.is_category and (count := len(averages.levels(each).values)) > most:
            way = "" if plan.asked else f" For their effects, write `effects {each.name}`."
            message = f"`{each.name}` has {counted(count, 'level')}, and is left out.{way}"
            notes.append(Note("many-levels", message))
        else:
            kept.append(each)
    return kept


def _slopes(averages: Averages, predictor: Predictor, level: float) -> tuple[Curve, list[Effect]]:
    curve, slopes = averages.curve(predictor, level), averages.slope(predictor)
    return curve, list(_effects(averages, curve, slopes, [None], None, level))


def _contrasts(
    averages: Averages, predictor: Predictor, level: float
) -> tuple[Curve, list[Effect]]:
    levels = averages.levels(predictor)
    means = averages.means(predictor, levels)
    curve = averages.curve_of(predictor, levels, means, level)
    reference, *others = map(levels.spell, levels.values)
    gaps = means.part(slice(1, None)).minus(means.part(slice(1)))
    return curve, list(_effects(averages, curve, gaps, [*others], reference, level))


def _effects(
    averages: Averages,
    curve: Curve,
    found: Summed,
    levels: list[str | None],
    reference: str | None,
    confidence: float,
) -> Iterator[Effect]:
    delta = averages.model.delta
    for column, (of_class, line) in enumerate(curve.lines.items()):
        reach = float(np.ptp(line.estimate))
        is_flat = reach <= _ROUNDING * np.abs(line.estimate).max() and not delta
        for row, level in enumerate(levels):
            name = (
                f"{of_class}: " * bool(of_class) + curve.name + f"[{level}]" * (level is not None)
            )
            figures = [0.0 if is_flat else found.values[row, column]]
            if delta and found.shifts is not None and found.shifts[:, row, column].any():
                (estimate,), shifts = figures, found.shifts[:, row, column]
                se, df = float(delta.errors(shifts)), delta.df(shifts)
                half, p = critical(df, confidence) * se, two_sided_p(df, estimate / se)
                figures += [se, estimate - half, estimate + half, p]
            known = dict(zip(FIGURES, map(finite, figures), strict=False))
            yield Effect(name, curve.name, level, reference, of_class or None, reach=reach, **known)


def _notes_on(averages: Averages, predictor: Predictor) -> Iterator[Note]:
    name, key = f"`{predictor.name}`", predictor.value.key
    if not predictor.is_category and key in averages.jumps:
        message = f"The prediction jumps as {name} changes. Its slope leaves the jumps out."
        yield Note("jumps", message)
    if moved := [f"`{each}`" for each in averages.followers.get(key, ())]:
        yield Note("moves-others", f"The effect of {name} includes that through {listed(moved)}.")
