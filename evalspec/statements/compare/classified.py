"""How many rows the winner puts in the wrong class, and how many of a rare class it catches."""

import numpy as np

from evalspec.arrays import Floats
from evalspec.criteria.threshold import ThresholdedFit
from evalspec.errors import counted
from evalspec.metrics import METRICS, Metric
from evalspec.plan.criteria.given import given_form
from evalspec.results.common import Note, finite
from evalspec.statements.compare.baseline import baseline
from evalspec.statements.compare.contest import Contest
from evalspec.statements.compare.held_out import HeldOut
from evalspec.statements.compare.result import Classified, RareClass

_RARE = 0.2  # Of the rows tested.
_FEW_EVENTS = 20


def classified(contest: Contest, held_out: HeldOut, measure: int | None) -> Classified | None:
    plan, winner = contest.plan, held_out.winner
    if measure is None or contest.rows.classes is None:
        return None
    heading, classes = plan.headings[measure], plan.candidates.entries[0].outcome.classes
    error_rate = None
    if heading.error_rate is not None:
        assessments = contest.records[winner].assessments[heading.criterion]
        error_rate = finite(assessments[heading.error_rate].value)
    sizes = np.bincount(contest.rows.classes, contest.rows.weights)
    threshold, rare, is_tuned = plan.threshold, None, isinstance(plan.threshold, Metric)
    if isinstance(threshold, Metric):
        fitted = contest.fit(winner)
        threshold = fitted.threshold if isinstance(fitted, ThresholdedFit) else None
    if (
        threshold is None
        and given_form(plan.candidates.entries[winner], plan.candidates) == "score"
    ):
        return None
    is_uneven = sizes.min() < _RARE * sizes.sum() or threshold is not None
    if len(sizes) == 2 and is_uneven and held_out.has(heading.criterion):
        tested = held_out.tested(winner, heading.criterion)
        rare = _caught(
            tested.observed,
            held_out.classes(tested),
            int(sizes[1] <= sizes[0]),
            classes,
            contest.rows_tested(measure),
        )
    unaided = None if error_rate is None else baseline(contest, measure, METRICS["error"])
    commonest = classes[sizes.argmax()]
    return Classified(error_rate, unaided, commonest, rare, threshold, is_tuned)


def _caught(
    observed: Floats, predicted: Floats, rare: int, classes: tuple[str, ...], rows: int
) -> RareClass:
    """Rows that were tested several times count once, by their average."""
    is_rare, is_flagged = observed == rare, predicted == rare
    counts = (each.mean() * rows for each in (is_rare, is_rare & is_flagged, is_flagged & ~is_rare))
    return RareClass(classes[rare], *(round(each) for each in counts))


def few_events_notes(contest: Contest, held_out: HeldOut, measure: int | None) -> list[Note]:
    plan, classes = contest.plan, contest.rows.classes
    if measure is None or classes is None or classes.max() != 1:
        return []
    heading = plan.headings[measure]
    observed = held_out.observed(heading.criterion) if held_out.has(heading.criterion) else classes
    share = float(observed.mean())
    if (count := round(min(share, 1 - share) * contest.rows_tested(measure))) >= _FEW_EVENTS:
        return []
    rare = plan.candidates.entries[0].outcome.classes[share <= 0.5]
    message = (
        f"The scores rest on only {counted(count, 'tested row')} of `{rare}`, so other rows could "
        "give quite different ones."
    )
    return [Note("few-events", message)]
