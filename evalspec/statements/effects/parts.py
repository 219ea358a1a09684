"""The report of `effects`: its verdict, its table, its curves and its methods."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from evalspec.errors import counted
from evalspec.presentation.blocks import Figure, Row, Sentence, TableBlock, number_column
from evalspec.presentation.estimates import (
    MOST_ROWS,
    MOST_SPELLED_OUT,
    estimate_columns,
    figure_of,
    has_interval,
    interval_of,
)
from evalspec.presentation.numbers import known, level, number, p_value
from evalspec.presentation.parts import Parts
from evalspec.presentation.prose import from_backticks, name, names
from evalspec.presentation.wording import rows_used, shown, structure
from evalspec.statements.effects.result import Effect, EffectsResult
from evalspec.statements.marginal.averages import Curve
from evalspec.statements.marginal.figures import curve_figure

_MOST_CURVES = 12
_TURN = 0.1  # A curve that goes back by this share of its range is no longer one slope.
_WIGGLE = 0.25  # Without a band, a turn of less than this share of the widest curve may be noise.


def parts_of(result: EffectsResult) -> Parts:
    return Parts(
        heading=f"Effects on {_subject(result)}",
        verdict=_verdict(result),
        tables=_tables(result),
        figures=_figures(result),
        methods=_methods(result),
    )


def _subject(result: EffectsResult) -> str:
    quantity = from_backticks(result.quantity)
    return quantity if result.quantity[0] == "`" else f"the {quantity}"


def _is_clear(effect: Effect) -> bool:
    return not has_interval(effect) or (effect.lower or 0) > 0 or (effect.upper or 0) < 0


def _leading(result: EffectsResult) -> list[Effect]:
    """Each predictor's largest effect: the clear ones first, by how far their curves move."""
    best: dict[str, Effect] = {}
    found = (each for each in result.effects if each.estimate)
    for each in sorted(found, key=lambda e: (not _is_clear(e), -e.reach, -abs(e.estimate or 0))):
        best.setdefault(each.predictor, each)
    return list(best.values())


def _verdict(result: EffectsResult) -> Iterator[Sentence]:
    leading, curves = _leading(result), {each.name: each for each in result.lines}
    if not leading:
        yield Sentence("effect", "The model's predictions do not depend on these predictors.")
    noise = 0.0 if result.errors else _WIGGLE * max((each.reach for each in leading), default=0)
    turns = {each.name: _turn(each, curves[each.predictor], noise) for each in leading}
    told = [each for each in leading if _is_clear(each) or turns[each.name]]
    for each in told[:MOST_SPELLED_OUT] or leading[:1]:
        yield Sentence("effect", _sentence(result, each) + turns[each.name])
    if unclear := [each.predictor for each in leading if each not in told]:
        text = f"On average, the rows show no clear effect of {names(unclear, most=5)}."
        yield Sentence("unclear", text)


def _sentence(result: EffectsResult, effect: Effect) -> str:
    subject = f"the chance of {name(effect.of_class)}" if effect.of_class else _subject(result)
    estimate = effect.estimate or 0
    change = f"a {'rise' if estimate > 0 else 'fall'} of {figure_of(effect, abs(estimate))}"
    if estimate < 0 and known(effect.lower) and known(effect.upper):  # The interval is the fall's.
        effect = replace(effect, lower=-effect.upper, upper=-effect.lower)
    interval = f" ({level(result.level)} interval {interval_of(effect)})" * has_interval(effect)
    if effect.level is None or effect.reference is None:
        cause = f"each unit more of {name(effect.predictor)}"
    else:
        cause = (
            f"{name(effect.level)} in place of {name(effect.reference)} as {name(effect.predictor)}"
        )
    return f"On average, {cause} goes with {change} in {subject}{interval}."


def _turn(effect: Effect, curve: Curve, noise: float) -> str:
    """A mean slope misleads where the curve clearly goes both ways."""
    line = curve.lines[effect.of_class or ""]
    if curve.is_category or not np.isfinite(line.estimate).all():
        return ""
    low, high = np.fmin(line.lower, line.estimate), np.fmax(line.upper, line.estimate)
    rise = (low - np.minimum.accumulate(high)).max()
    fall = (np.maximum.accumulate(low) - high).max()
    if min(rise, fall) <= max(noise, _TURN * effect.reach):
        return ""
    ends = (curve.x.values[each] for each in (line.estimate.argmin(), line.estimate.argmax()))
    lowest, highest = (
        curve.x.spell(round(e)) if curve.x.kind == "date" else number(e) for e in ends
    )
    return f" But its curve goes both ways: it is lowest near {lowest}, and highest near {highest}."


def _tables(result: EffectsResult) -> Iterator[TableBlock]:
    if not (effects := result.effects[:MOST_ROWS]):
        return
    columns = list(estimate_columns(effects, result.level))
    changes = dict.fromkeys(
        "per unit of a number"
        if each.reference is None
        else f"against {name(each.reference)} for {name(each.predictor)}"
        for each in effects
    )
    footnotes = [
        f"Changes in {_subject(result)}, averaged over {counted(result.rows_used, 'row')}: "
        f"{'; '.join(changes)}."
    ]
    if result.is_chance:
        footnotes.append("A change of 0.01 is one percentage point.")
    if any(known(each.p) for each in effects):
        columns.append(number_column("p", [p_value(each.p) for each in effects]))
        footnotes.append(
            f"Intervals: the delta method, with {from_backticks(result.errors or '')}."
        )
    if len(effects) < len(result.effects):
        footnotes.append(shown(len(effects), len(result.effects), "effects", "first"))
    rows = [Row(name(each.name)) for each in effects]
    yield TableBlock(
        f"Average effects in {name(result.formula)}", "Predictor", rows, columns, footnotes
    )


def _figures(result: EffectsResult) -> Iterator[Figure]:
    curves, admission = list(result.lines), ""
    if len(curves) > _MOST_CURVES:
        drawn = {each.predictor for each in _leading(result)[:_MOST_CURVES]}
        admission = f" Of {len(curves):,} predictors, the {len(drawn)} that matter most are drawn."
        curves = [each for each in curves if each.name in drawn]
    for each in curves:
        figure = curve_figure(each, result.quantity, result.is_chance, result.level)
        yield replace(figure, caption=figure.caption + admission * (each is curves[-1]))


def _methods(result: EffectsResult) -> Iterator[str]:
    yield (
        f"We report average marginal effects of {name(result.formula)} "
        f"({from_backticks(result.outcome.description)}) on {_subject(result)}, over "
        f"{rows_used(result)}, with each row's other predictors as they were."
    )
    yield from structure(result)
    if result.is_wide_step and any(each.level is None for each in result.effects):
        yield "Slopes are differences over a quarter of a standard deviation on either side."
    if result.errors:
        errors = from_backticks(result.errors)
        yield f"The {level(result.level)} intervals use the delta method, with {errors}."
