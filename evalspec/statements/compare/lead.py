"""How sure a comparison's winner is, and what in the folds the reader should know of."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from evalspec.arrays import Floats, Ints, sums_by
from evalspec.criteria.held_out import Tally
from evalspec.criteria.in_sample import Information, MallowsCp
from evalspec.criteria.ranking import TIE, Standings
from evalspec.criteria.scoring import Scorecard
from evalspec.errors import counted, listed
from evalspec.results.common import Note, finite
from evalspec.statements.compare.held_out import HeldOut
from evalspec.statements.compare.plan import ComparePlan, Heading
from evalspec.statements.compare.result import SIGNIFICANCE, Lead

_FEW_ROWS = 3
_LEAST_ROWS = 30  # Among fewer, any three rows count for much.
_MOST_EXAMINED = 50


def lead_of(plan: ComparePlan, standings: Sequence[Standings], held_out: HeldOut) -> Lead | None:
    """The winner against the runner-up, by Nadeau and Bengio's corrected paired t."""
    winner, rival = held_out.winner, standings[plan.deciding].runner_up
    if rival is None:
        return None
    order = (plan.deciding, *range(len(standings)))
    errors = ((each, finite(standings[each].paired_errors(winner)[rival])) for each in order)
    measure, error = next((each for each in errors if each[1] is not None), (plan.deciding, None))
    losses = standings[measure].losses
    size = float(losses[rival] - losses[winner])
    if not np.isfinite(size):
        return None
    size = 0.0 if abs(size) <= TIE * abs(losses[winner]) else size
    spread = standings[measure].assessments[winner].spread
    if error is None or spread is None:
        return Lead(rival, measure, size, None, None, None)

    from scipy.special import stdtr

    # Two-sided, since it was the data that put the winner ahead.
    p = float(2 * stdtr(spread.df, -abs(size) / np.float64(error))) if size else 1.0
    rows = _deciding_rows(plan, plan.headings[measure], held_out, rival) if size > 0 else ()
    return Lead(rival, measure, size, error, p, size > 0 and p < SIGNIFICANCE, rows)


def _deciding_rows(
    plan: ComparePlan, heading: Heading, held_out: HeldOut, rival: int
) -> tuple[int, ...]:
    """The fewest rows whose removal would reverse the lead, where they stand far out."""
    behind = _row_losses(plan, heading, held_out, rival)
    ahead = _row_losses(plan, heading, held_out, held_out.winner)
    if behind is None or ahead is None:
        return ()
    gains = behind - ahead
    worst = _largest(gains)
    reverses = gains[worst].cumsum() > gains.sum()
    if not reverses.any() or gains[worst].sum() < gains.clip(min=0).sum() / 2:
        return ()
    return tuple(int(row) + 1 for row in worst[: reverses.argmax() + 1])


def _row_losses(
    plan: ComparePlan, heading: Heading, held_out: HeldOut, candidate: int
) -> Floats | None:
    """The weighted loss of each row of the table, for metrics whose losses have no ceiling."""
    metric = plan.criteria[heading.criterion].metrics[heading.metric]
    if metric.name in ("error", "accuracy", "auc") or len(plan.candidates.frame.rows) < _LEAST_ROWS:
        return None
    tested = held_out.tested(candidate, heading.criterion)
    return sums_by(held_out.numbers(heading.criterion), tested.weights * metric.loss(tested))


def _largest(values: Floats) -> Ints:
    count = min(_FEW_ROWS, len(values))
    top = np.argpartition(-values, count - 1)[:count]
    return top[np.argsort(-values[top], kind="stable")]


def outlier_notes(
    plan: ComparePlan, standings: Sequence[Standings], held_out: HeldOut
) -> list[Note]:
    """Candidates that lose only because they predict a few rows wildly, as by extrapolating."""
    measures = [index for index, each in enumerate(plan.headings) if held_out.has(each.criterion)]
    # Among classes, a few rows hold most of the loss whenever a class is rare.
    if not measures or plan.candidates.frame.rows.classes is not None:
        return []
    heading, standing = plan.headings[measures[0]], standings[measures[0]]
    labels, rows = [], set[int]()
    for candidate in islice(_erratic(standing), _MOST_EXAMINED):
        if not held_out.is_kept(candidate, heading.criterion):
            continue
        losses = _row_losses(plan, heading, held_out, candidate)
        if (
            losses is not None
            and (shares := losses[_largest(losses)].cumsum() / losses.sum())[-1] > 0.5
        ):
            labels.append(f"`{plan.candidates.entries[candidate].label}`")
            rows.update(_largest(losses)[: (shares > 0.5).argmax() + 1].tolist())
    if not labels:
        return []
    numbers = listed([str(row + 1) for row in sorted(rows)])
    message = (
        f"Over half of the `{heading.label}` error of {listed(labels, most=4)} comes from "
        f"{'row' if len(rows) == 1 else 'rows'} {numbers}. Look for an outlier there, or for "
        "values beyond those that the model was trained on."
    )
    return [Note("few-rows-dominate", message)]


def _erratic(standings: Standings) -> Iterator[int]:
    """Those with a part that holds a large share of their loss; only they can have wild rows."""
    spreads = ((index, each.spread) for index, each in enumerate(standings.assessments))
    return (
        index
        for index, spread in spreads
        if spread and not np.isnan(standings.losses[index])
        if (sums := spread.losses * spread.weights).max(axis=1).sum() > sums.sum() / (2 * _FEW_ROWS)
    )


def dependence_notes(plan: ComparePlan) -> list[Note]:
    structure = plan.candidates.setting.structure
    labels = [
        f"`{each.label}`" for each in plan.criteria if isinstance(each, Information | MallowsCp)
    ]
    if not labels or not (structure.time or structure.group):
        return []
    message = (
        f"Rows are taken as independent by {listed(labels)}, whatever "
        f"`{'time' if structure.time else 'group'}` says. Where they are not, large models are "
        "favoured: trust the held-out scores."
    )
    return [Note("assumes-independence", message)]


def family_notes(plan: ComparePlan) -> list[Note]:
    """Poisson and negative binomial, say, predict much the same means, however they fit."""
    families = {entry.response.target.family for entry in plan.candidates.entries}
    if (
        len({each.name for each in families}) < 2
        or not plan.criteria[plan.headings[plan.deciding].criterion].metrics
    ):
        return []
    message = (
        f"`{plan.headings[plan.deciding].label}` scores the predicted means only. Families differ "
        "most in their spread, and so in their intervals, which it does not see"
    )
    comparable = not plan.candidates.likelihood_conflict
    return [Note("means-only", message + (": choose a family `by aic`." if comparable else "."))]


def fold_notes(plan: ComparePlan, records: Sequence[Scorecard]) -> list[Note]:
    notes = []
    for index, criterion in enumerate(plan.criteria):
        tallies = {
            f"`{entry.label}`": tally
            for entry, record in zip(plan.candidates.entries, records, strict=True)
            if isinstance(tally := record.gathered.get(index), Tally)
        }
        if unseen := set[int]().union(*(tally.unseen for tally in tallies.values())):
            message = (
                f"In `{criterion.label}`, {counted(len(unseen), 'held-out row')} had a category "
                "that the training rows lacked, and got that category's average effect."
            )
            notes.append(Note("unseen-levels", message))
        if separated := {label: tally for label, tally in tallies.items() if tally.separated}:
            counts = [
                f"{label} ({t.separated:,} of {t.trainings:,})" for label, t in separated.items()
            ]
            message = (
                f"In `{criterion.label}`, training sets were separated for "
                f"{listed(counts, most=4)}. They still predict, with probabilities near 0 or 1."
            )
            notes.append(Note("separated-folds", message))
    return notes
