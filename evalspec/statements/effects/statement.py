"""The record of `effects`, its JSON, and the values that a claim can name."""

from evalspec.presentation.parts import JsonObject, fields_of
from evalspec.statements.effects.parts import parts_of
from evalspec.statements.effects.plan import EffectsPlan, plan_effects
from evalspec.statements.effects.result import FIGURES, EffectsResult
from evalspec.statements.effects.run import run_effects
from evalspec.statements.kind import StatementKind
from evalspec.statements.marginal.question import QUESTION_OPTIONS
from evalspec.statements.values import Scalar, pick
from evalspec.syntax import nodes


def _json_keys(result: EffectsResult) -> JsonObject:
    effects = [
        fields_of(each, "name", *FIGURES, "predictor", "level", "reference")
        | {"class": each.of_class}
        for each in result.effects
    ]
    curves = [
        {"name": curve.name, "class": of_class or None, "x": curve.plain_x}
        | {key: values.tolist() for key, values in vars(line).items()}
        for curve in result.lines
        for of_class, line in curve.lines.items()
    ]
    return result.shared_keys | {"effects": effects, "curves": curves}


def _value_of(call: nodes.Call, plan: EffectsPlan, result: EffectsResult) -> Scalar:
    effect = pick(call, call.parts, result.effects, lambda each: each.name, "effect")
    return getattr(effect, call.name.text)


EFFECTS = StatementKind(
    word="effects",
    clauses=("where", "with"),
    options=QUESTION_OPTIONS,
    plan=plan_effects,
    run=run_effects,
    parts_of=parts_of,
    json_keys=_json_keys,
    value_names=FIGURES,
    value_of=_value_of,
    uses_model=True,
    splits_model=True,
)
