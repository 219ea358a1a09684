"""What the verdict, the table and the figures of a comparison all need to know of its scores."""

from dataclasses import replace

from evalspec.report.numbers import NOISE, exponent, known, place_of, steady, to_place
from evalspec.report.prose import from_backticks, name
from evalspec.results.compare import Candidate, CompareResult, Measure, Score


def settled(result: CompareResult) -> CompareResult:
    """The result with zero for what is only rounding error, such as a perfect fit's errors."""
    return replace(result, candidates=tuple(_settled(each) for each in result.candidates))


def _settled(candidate: Candidate) -> Candidate:
    def settle(score: Score) -> Score:
        if not known(score.value):
            return score
        floor = 1e-6 if candidate.perfect else NOISE * abs(score.value)
        figures = {key: getattr(score, key) for key in ("value", "se", "distance", "distance_se")}
        return replace(score, **{k: 0.0 for k, v in figures.items() if known(v) and abs(v) < floor})

    return replace(candidate, scores=tuple(settle(score) for score in candidate.scores))


def column(result: CompareResult, measure: int) -> list[Score]:
    return [candidate.scores[measure] for candidate in result.candidates]


def ranking(result: CompareResult, measure: int) -> list[int]:
    """Positions of the candidates, from the best to the worst and then those without a score."""
    about, scores = result.measures[measure], column(result, measure)
    sign = 1 if about.better == "lower" else -1

    def key(position: int) -> tuple[bool, bool, float]:
        value = scores[position].value
        return position != about.best, not known(value), sign * steady(value or 0)

    return sorted(range(len(scores)), key=key)


def score_place(result: CompareResult, measure: int) -> int:
    """The last place that a measure's uncertainty supports, or two more to show a narrow lead."""
    about, scores = result.measures[measure], column(result, measure)
    ranked = [scores[position] for position in ranking(result, measure)]
    if about.metric is None and about.better == "lower":
        place = -1  # Information criteria are read by their differences, of which 2 is small.
    else:
        typical = next((score for score in ranked if score.value), ranked[0])
        place = min(place_of(typical.value, typical.se), place_of(typical.value, digits=2))
    gap = next((score.distance for score in ranked if score.distance), None)
    return max(place - 2, min(place, exponent(gap))) if known(gap) else place


def score_text(result: CompareResult, measure: int, value: float | None) -> str:
    return to_place(value, score_place(result, measure))


def criterion_words(measure: Measure) -> str:
    """`5-fold cross-validation`."""
    return from_backticks(measure.description)


def metric_words(measure: Measure) -> str:
    """`mean squared error`; for a criterion that takes no metric, its own name."""
    return from_backticks(measure.metric_description or measure.description)


def measure_words(result: CompareResult, measure: Measure) -> str:
    """The criterion in words, or as it was written where the words would fit another too."""
    twins = sum(each.description == measure.description for each in result.measures)
    return criterion_words(measure) if twins == 1 else name(measure.label)


def simplest_measure(result: CompareResult) -> Measure | None:
    """The measure whose one-standard-error rule the report follows."""
    measures = (result.measures[result.deciding], *result.measures)
    return next((measure for measure in measures if measure.simplest is not None), None)
