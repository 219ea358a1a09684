"""The keys that a `compare` adds to the JSON report. docs/json.md describes each."""

from dataclasses import asdict

from evalspec.presentation.parts import JsonObject, fields_of
from evalspec.statements.compare.result import Candidate, CompareResult, Measure, Score


def json_keys(result: CompareResult) -> JsonObject:
    def label(position: int | None) -> str | None:
        return None if position is None else result.candidates[position].label

    lead = result.lead
    described = ("criterion", "metric", "label", "better", "held_out", "ignores_search", "baseline")
    return {
        "response": result.response,
        "measures": [
            fields_of(measure, *described) | _ahead(result, measure) for measure in result.measures
        ],
        "candidates": [_candidate(each, result.measures) for each in result.candidates],
        "best": [label(measure.best) for measure in result.measures],
        "simplest": [label(measure.simplest) for measure in result.measures],
        "deciding": result.deciding,
        "winner": result.winner.label,
        "contenders": [label(position) for position in result.contenders],
        "rows_tested": result.rows_tested,
        "corrected": result.corrected and asdict(result.corrected),
        "classified": result.classified and asdict(result.classified),
        "lead": lead and asdict(lead) | {"rival": label(lead.rival)},
    }


def _ahead(result: CompareResult, measure: Measure) -> JsonObject:
    if (ahead := measure.ahead) is None or result.timing is None:
        return {"horizon": None}
    tested = [result.timing.plain(each) for each in (ahead.first, ahead.last)]
    return {"horizon": ahead.horizon, "tested": tested, "naive": ahead.naive}


def _candidate(candidate: Candidate, measures: tuple[Measure, ...]) -> JsonObject:
    return {
        "label": candidate.label,
        **fields_of(candidate.outcome, "response", "family", "classes"),
        **fields_of(
            candidate, "parameters", "selected", "agreement", "penalty", "perfect", "failure"
        ),
        "scores": [_score(*pair) for pair in zip(measures, candidate.scores, strict=True)],
    }


def _score(measure: Measure, score: Score) -> JsonObject:
    extras = ("weight", "error_rate", "leaked")
    figures = {
        key: value for key, value in asdict(score).items() if key not in extras or value is not None
    }
    return fields_of(measure, "criterion", "metric") | figures
