"""The keys that a `bootstrap` adds to the JSON report. docs/json.md describes each."""

from dataclasses import asdict

from evalspec.presentation.parts import JsonObject, fields_of
from evalspec.statements.bootstrap.result import BootstrapResult


def json_keys(result: BootstrapResult) -> JsonObject:
    return {
        **fields_of(
            result, "columns", "formula", "scheme", "reps", "level", "unique_share", "selected"
        ),
        "estimates": [asdict(each) for each in result.estimates],
    }
