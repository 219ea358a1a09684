"""A column of the table of scores: its measure, and each candidate's figures on it."""

from collections.abc import Sequence

import numpy as np

from evalspec.criteria.forecasts import RollingOrigins
from evalspec.criteria.in_sample import Information
from evalspec.criteria.scoring import Scorecard
from evalspec.metrics import Metric
from evalspec.results.common import finite
from evalspec.statements.compare.baseline import baseline
from evalspec.statements.compare.contenders import Challengers
from evalspec.statements.compare.contest import Contest
from evalspec.statements.compare.horizons import ahead_of
from evalspec.statements.compare.intervals import interval
from evalspec.statements.compare.result import Corrected, Measure, Score


def measure_of(contest: Contest, at: int, contenders: list[int]) -> Measure:
    criterion, metric, standings = contest.criterion(at), contest.metric(at), contest.standings[at]
    return Measure(
        ahead=ahead_of(contest, at),
        is_rolling=isinstance(criterion, RollingOrigins),
        name=criterion.name,
        criterion=criterion.label,
        metric=metric.name if metric else None,
        label=contest.plan.headings[at].label,
        description=criterion.description,
        details=criterion.details,
        metric_description=metric.description if metric else None,
        better=standings.better,
        ideal=standings.ideal,
        held_out=criterion.held_out,
        ignores_search=contest.plan.searches and not criterion.held_out,
        best=standings.best,
        simplest=standings.simplest_among(contenders),
        baseline=baseline(contest, at, metric),
        baseline_words=_baseline_words(contest, metric) if metric else "",
    )


def _baseline_words(contest: Contest, metric: Metric) -> str:
    if metric.ranks:
        return "guessing"
    if metric.name == "pinball":
        return "predicting the quantile of all the rows"
    if metric.classifies:
        return "always answering the commonest class"
    has_classes = contest.rows.classes is not None
    return "predicting each class's share" if has_classes else "predicting the mean"


def scores_of(
    challengers: Challengers, at: int, corrected: Corrected | None, leaked: list[Scorecard] | None
) -> list[Score]:
    contest = challengers.contest
    heading, standings = contest.plan.headings[at], contest.standings[at]
    criterion, best = contest.criterion(at), standings.best
    least = np.nan if best is None else standings.losses[best]
    distances = (standings.losses - least).clip(min=0)
    odds = np.exp(-distances / 2) if isinstance(criterion, Information) else distances * np.nan
    weights, paired = odds / np.nansum(odds), standings.paired_errors(best)
    for rival, test in challengers.tests.items():
        if test and test.se is not None and (test.measure, challengers.best) == (at, best):
            paired[rival] = test.se

    def beside(cards: Sequence[Scorecard] | None, index: int, metric: int | None) -> float | None:
        if cards is None or metric is None:
            return None
        return finite(cards[index].assessments[heading.criterion][metric].value)

    def ends(index: int) -> tuple[float | None, float | None]:
        own = interval(contest, at, index)
        if own and corrected and (at, index) == (contest.plan.deciding, best):
            both = [*own, *(end for end in (corrected.lower, corrected.upper) if end is not None)]
            return min(both), max(both)
        return own or (None, None)

    return [
        Score(
            finite(assessment.value),
            finite(standings.errors[index]),
            finite(distances[index]),
            None if index == best else finite(paired[index]),
            finite(weights[index]),
            beside(contest.records, index, heading.error_rate),
            beside(leaked, index, heading.metric if criterion.held_out else None),
            *ends(index),
        )
        for index, assessment in enumerate(standings.assessments)
    ]
