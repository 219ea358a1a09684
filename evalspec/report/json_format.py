"""Findings as strict JSON, at full precision. docs/json.md describes every key."""

import json
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from evalspec.presentation.blocks import Sentence
from evalspec.presentation.parts import JsonObject, fields_of
from evalspec.presentation.prose import with_backticks
from evalspec.report.document import parts_of
from evalspec.results.common import Result
from evalspec.results.findings import Expectation, Findings, results_in
from evalspec.results.subgroups import NoResult
from evalspec.statements.table import STATEMENTS

FORMAT = 1


def to_json(findings: Findings) -> str:
    results: list[JsonObject] = []
    expectations: list[JsonObject] = []
    for item in findings.items:
        results += map(_result, results_in(item))
        if isinstance(item, Expectation):
            about = {"line": item.span.line, "result": len(results) - 1}
            expectations.append(fields_of(item, "claim", "holds", "found") | about)
    document = {
        "format": FORMAT,
        "title": findings.title,
        "results": results,
        "expectations": expectations,
        "tables": [fields_of(table, "name", "rows", "sha256") for table in findings.tables],
    }
    return json.dumps(_strict(document), indent=2, allow_nan=False) + "\n"


def _result(result: Result) -> JsonObject:
    parts = parts_of(result)
    shared = {
        "kind": result.kind,
        "table": result.table_name,
        **fields_of(result, "rows", "rows_used", "seed", "group", "time", "weights"),
        "frequency": result.frequency,
        "verdict": _sentences(parts.verdict),
        "notes": _sentences(parts.notes),
        "methods": with_backticks(" ".join(parts.methods)),
    }
    if result.per:
        shared |= {"per": fields_of(result.per, "column", "value"), "events": result.events}
    if isinstance(result, NoResult):
        return shared | {"failure": result.failure}
    return shared | STATEMENTS[result.kind].json_keys(result)


def _sentences(sentences: Iterable[Sentence]) -> list[JsonObject]:
    return [{"code": each.code, "message": with_backticks(each.text)} for each in sentences]


def _strict(value: Any) -> Any:
    """The value in JSON's own types, with null for infinities and NaN."""
    match value:
        case dict():
            return {key: _strict(each) for key, each in value.items()}
        case list() | tuple():
            return [_strict(each) for each in value]
        case np.generic():
            return _strict(value.item())
        case float() if not math.isfinite(value):
            return None
    return value
