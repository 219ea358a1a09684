"""Findings as strict JSON, at full precision. docs/json.md describes every key."""

import json
import math
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np

from evalspec.presentation.blocks import Sentence
from evalspec.presentation.prose import with_backticks
from evalspec.report.document import parts_of
from evalspec.results.findings import AnyResult, Expectation, Findings
from evalspec.statements.bootstrap.result import BootstrapResult
from evalspec.statements.compare.result import Candidate, CompareResult, Measure, Score
from evalspec.statements.fit.result import FitResult

FORMAT = 1
Record = dict[str, Any]


def to_json(findings: Findings) -> str:
    results: list[Record] = []
    expectations: list[Record] = []
    for item in findings.items:
        if isinstance(item, AnyResult):
            results.append(_result(item))
        elif isinstance(item, Expectation):
            about = {"line": item.span.line, "result": len(results) - 1}
            expectations.append(_pick(item, "claim", "holds", "found") | about)
    document = {
        "format": FORMAT,
        "title": findings.title,
        "results": results,
        "expectations": expectations,
        "tables": [_pick(table, "name", "rows", "sha256") for table in findings.tables],
    }
    return json.dumps(_strict(document), indent=2, allow_nan=False) + "\n"


def _result(result: AnyResult) -> Record:
    parts = parts_of(result)
    shared = {
        "kind": result.kind,
        "table": result.table_name,
        **_pick(result, "rows", "rows_used", "seed", "group", "time", "weights"),
        "verdict": _sentences(parts.verdict),
        "notes": _sentences(parts.notes),
        "methods": with_backticks(" ".join(parts.methods)),
    }
    match result:
        case CompareResult():
            return shared | _compare(result)
        case FitResult():
            return shared | _fit(result)
        case BootstrapResult():
            return shared | _bootstrap(result)


def _sentences(sentences: Iterable[Sentence]) -> list[Record]:
    return [{"code": each.code, "message": with_backticks(each.text)} for each in sentences]


def _compare(result: CompareResult) -> Record:
    def label(position: int | None) -> str | None:
        return None if position is None else result.candidates[position].label

    lead = result.lead
    described = ("criterion", "metric", "label", "better", "held_out", "ignores_search")
    return {
        "response": result.response,
        "measures": [_pick(measure, *described) for measure in result.measures],
        "candidates": [_candidate(each, result.measures) for each in result.candidates],
        "best": [label(measure.best) for measure in result.measures],
        "simplest": [label(measure.simplest) for measure in result.measures],
        "deciding": result.deciding,
        "winner": result.winner.label,
        "lead": lead and asdict(lead) | {"rival": label(lead.rival)},
    }


def _candidate(candidate: Candidate, measures: tuple[Measure, ...]) -> Record:
    return {
        "label": candidate.label,
        **_pick(candidate.outcome, "response", "family", "classes"),
        **_pick(candidate, "parameters", "selected", "agreement", "penalty", "perfect", "failure"),
        "scores": [_score(*pair) for pair in zip(measures, candidate.scores, strict=True)],
    }


def _score(measure: Measure, score: Score) -> Record:
    extras = ("weight", "error_rate", "leaked")
    figures = {
        key: value for key, value in asdict(score).items() if key not in extras or value is not None
    }
    return _pick(measure, "criterion", "metric") | figures


def _fit(result: FitResult) -> Record:
    return {
        "formula": result.formula,
        **_pick(result.outcome, "response", "family", "classes"),
        **_pick(result, "parameters", "selected", "level", "errors", "statistics"),
        "coefficients": [asdict(each) for each in result.coefficients],
    }


def _bootstrap(result: BootstrapResult) -> Record:
    return {
        **_pick(
            result, "columns", "formula", "scheme", "reps", "level", "unique_share", "selected"
        ),
        "estimates": [asdict(each) for each in result.estimates],
    }


def _pick(value: object, *fields: str) -> Record:
    return {name: getattr(value, name) for name in fields}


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
