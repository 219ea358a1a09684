"""The keys that a `fit` adds to the JSON report. docs/json.md describes each."""

from dataclasses import asdict

from evalspec.presentation import exhibits
from evalspec.presentation.parts import JsonObject, fields_of
from evalspec.presentation.prose import with_backticks
from evalspec.statements.fit.blocks import without_rounding_error
from evalspec.statements.fit.result import FitResult, NestedTest, SeveralFits
from evalspec.statements.fit.verdict import verdict


def json_keys(result: FitResult | SeveralFits) -> JsonObject:
    if isinstance(result, FitResult):
        return _of_one(result)
    models = [
        {
            "label": label,
            **_of_one(each),
            **_words(each),
            "nested": _nested(result.nested_tests.get(label)),
        }
        for label, each in result.models.items()
    ]
    return {"models": models}


def _of_one(result: FitResult) -> JsonObject:
    return {
        "formula": result.formula,
        **fields_of(result.outcome, "response", "family", "classes"),
        **fields_of(result, "parameters", "selected", "level", "errors", "statistics"),
        "coefficients": [asdict(each) for each in result.coefficients],
        "terms": [{"name": each.name, **asdict(each.test)} for each in result.fitted_terms],
        **exhibits.json_keys(result.exhibits),
    }


def _words(result: FitResult) -> JsonObject:
    sentences = verdict(without_rounding_error(result))
    return {
        "rows_used": result.rows_used,
        "verdict": [{"code": e.code, "message": with_backticks(e.text)} for e in sentences],
        "notes": [asdict(each) for each in result.notes],
    }


def _nested(nested: NestedTest | None) -> JsonObject | None:
    return {**fields_of(nested, "against", "method"), **asdict(nested.test)} if nested else None
