"""The keys that a `fit` adds to the JSON report. docs/json.md describes each."""

from dataclasses import asdict

from evalspec.presentation import exhibits
from evalspec.presentation.parts import JsonObject, fields_of
from evalspec.statements.fit.result import FitResult


def json_keys(result: FitResult) -> JsonObject:
    return {
        "formula": result.formula,
        **fields_of(result.outcome, "response", "family", "classes"),
        **fields_of(result, "parameters", "selected", "level", "errors", "statistics"),
        "coefficients": [asdict(each) for each in result.coefficients],
        **exhibits.json_keys(result.exhibits),
    }
