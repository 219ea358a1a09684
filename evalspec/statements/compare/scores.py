"""What the verdict, the table and the figures of a comparison all need to know of its scores."""

from dataclasses import replace

from evalspec.presentation.numbers import NOISE, known, place_of, steady
from evalspec.presentation.prose import from_backticks, name
from evalspec.statements.compare.result import Candidate, CompareResult, Measure, Score

_FIGURES = ("value", "se", "distance", "distance_se", "lower", "upper")


def without_rounding_error(result: CompareResult) -> CompareResult:
    """The result with zero for what is only rounding error, such as a perfect fit's errors."""
    candidates = tuple(_zeroed(each, result.measures) for each in result.candidates)
    return replace(result, candidates=candidates)


def _zeroed(candidate: Candidate, measures: tuple[Measure, ...]) -> Candidate:
    def zeroed(score: Score, measure: Measure) -> Score:
        if not known(score.value):
            return score
        # Where higher is better the score is a share, such as R², and so on the scale of 1.
        scale = max(abs(score.value), measure.better == "higher")
        floor = 1e-6 if candidate.perfect else NOISE * scale
        figures = {key: getattr(score, key) for key in _FIGURES}
        return replace(score, **{k: 0.0 for k, v in figures.items() if known(v) and abs(v) < floor})

    return replace(candidate, scores=tuple(map(zeroed, candidate.scores, measures)))


def column(result: CompareResult, measure: int) -> list[Score]:
    return [candidate.scores[measure] for candidate in result.candidates]


def ranking(result: CompareResult, measure: int) -> list[int]:
    """Positions of the candidates, from the best to the worst and then those without a score."""
    about, scores = result.measures[measure], column(result, measure)
    sign = 1 if about.better == "lower" else -1

    def key(position: int) -> tuple[bool, bool, float]:
        value = scores[position].value
        if known(value) and about.ideal is not None:
            value = sign * abs(value - about.ideal)
        return position != about.best, not known(value), sign * steady(value or 0)

    return sorted(range(len(scores)), key=key)


def typical_score(result: CompareResult, measure: int) -> Score:
    """The best score that is neither missing nor zero, which sets the scale for the others."""
    ranked = (result.candidates[at].scores[measure] for at in ranking(result, measure))
    return next((score for score in ranked if known(score.value) and score.value), Score(0.0))


def score_place(result: CompareResult, measure: int) -> int:
    """The last place that a measure's uncertainty supports."""
    about, typical = result.measures[measure], typical_score(result, measure)
    if about.metric is None and about.better == "lower":
        return -1  # Information criteria are read by their differences, of which 2 is small.
    return min(place_of(typical.value, typical.se), place_of(typical.value, digits=2))


def criterion_words(measure: Measure) -> str:
    """`5-fold cross-validation`. The details of the splits are left to the paragraph of methods."""
    return from_backticks(measure.description)


def metric_words(measure: Measure) -> str:
    """`mean squared error`; for a criterion that takes no metric, its own name."""
    return from_backticks(measure.metric_description or measure.description)


def measure_words(result: CompareResult, measure: Measure) -> str:
    """The criterion in words, or as it was written where the words would fit another too."""
    words = criterion_words(measure)
    metrics = [each.metric for each in result.measures if criterion_words(each) == words]
    if len(metrics) == 1:
        return words
    is_told_by_metric = metrics.count(measure.metric) == 1
    return f"{words} ({metric_words(measure)})" if is_told_by_metric else name(measure.label)


def simplest_measure(result: CompareResult) -> Measure | None:
    """The measure whose one-standard-error rule the report follows."""
    measures = (result.measures[result.deciding], *result.measures)
    return next((measure for measure in measures if measure.simplest is not None), None)
