"""What the reader should know of a comparison's rows, folds and criteria."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from evalspec.criteria.in_sample import Information, MallowsCp
from evalspec.criteria.ranking import Standings
from evalspec.criteria.scoring import Scorecard
from evalspec.criteria.tally import Tally
from evalspec.errors import counted, listed
from evalspec.plan.candidates import Entry
from evalspec.plan.criteria.given import is_given
from evalspec.resampling.dependence import strongest_correlation
from evalspec.results.common import Note
from evalspec.statements.compare.held_out import HeldOut
from evalspec.statements.compare.lead import FEW_ROWS, largest, losses_by_table_row
from evalspec.statements.compare.plan import ComparePlan
from evalspec.statements.final import Finalist
from evalspec.statements.notes import order_notes

_MOST_EXAMINED = 50
_FAR_FROM_ONE = 1.5


def outlier_notes(
    plan: ComparePlan, standings: Sequence[Standings], held_out: HeldOut
) -> list[Note]:
    """Candidates that lose only because they predict a few rows wildly, as by extrapolating."""
    measures = [index for index, each in enumerate(plan.headings) if held_out.has(each.criterion)]
    # Among classes, a few rows hold most of the loss whenever a class is rare.
    predicted = plan.candidates.entries[0].response.target.predicted
    if not measures or predicted != "numbers":
        return []
    heading, standing = plan.headings[measures[0]], standings[measures[0]]
    labels, rows = [], set[int]()
    for candidate in islice(_erratic(standing), _MOST_EXAMINED):
        if not held_out.is_kept(candidate, heading.criterion):
            continue
        losses = losses_by_table_row(plan, heading, held_out, candidate)
        if (
            losses is not None
            and (shares := losses[largest(losses)].cumsum() / losses.sum())[-1] > 0.5
        ):
            labels.append(f"`{plan.candidates.entries[candidate].label}`")
            rows.update(largest(losses)[: (shares > 0.5).argmax() + 1].tolist())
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
        if (sums := spread.losses * spread.weights).max(axis=1).sum() > sums.sum() / (2 * FEW_ROWS)
    )


def likelihood_notes(plan: ComparePlan) -> Iterator[Note]:
    """Where a criterion's penalty supposes more rows, or fewer, than the table is worth."""
    structure, weights = plan.candidates.setting.structure, plan.candidates.frame.rows.weights
    penalised = [each for each in plan.criteria if isinstance(each, Information | MallowsCp)]
    if not penalised:
        return
    labels = listed([f"`{each.label}`" for each in penalised])
    are_series = all(each.series_term for each in plan.candidates.entries)
    if (structure.time or structure.group) and not are_series:
        message = (
            f"Rows are taken as independent by {labels}, whatever "
            f"`{'time' if structure.time else 'group'}` says. Where they are not, large models are "
            "favoured: choose terms by a held-out score."
        )
        yield Note("assumes-independence", message)
    if weights is None or not any(map(_counts_weights, plan.candidates.entries)):
        return
    if not 1 / _FAR_FROM_ONE < (mean := weights.mean()) < _FAR_FROM_ONE:
        message = (
            f"A weight counts as that many rows in {labels}, as in R. Their mean is {mean:,.4g}, "
            f"which favours {'large' if mean > 1 else 'small'} models: with sampling weights, "
            "choose terms by a held-out score."
        )
        yield Note("weights-in-likelihood", message)


def _counts_weights(entry: Entry) -> bool:
    """Trials truly are so many rows, and a mixed model rescales its weights."""
    target = entry.response.target
    are_shares = target.family.response == "binary" and not entry.response.outcome.classes
    return target.family.weights_are_counts and not (are_shares or entry.recipe.side.specials)


def family_notes(plan: ComparePlan) -> list[Note]:
    """Poisson and negative binomial, say, predict much the same means, however they fit."""
    heading, targets = plan.headings[plan.deciding], [each.target for each in plan.learners]
    metrics = plan.criteria[heading.criterion].metrics
    if len({each.family.name for each in targets}) < 2 or targets[0].predicted != "numbers":
        return []
    if not metrics or metrics[heading.metric].name == "logloss":
        return []
    message = (
        f"`{heading.label}` scores the predicted means only. Families differ most in their "
        "spread, and so in their intervals, which it does not see"
    )
    if plan.candidates.likelihood_conflict:
        return [Note("means-only", f"{message}.")]
    are_counts = all(each.family.response == "count" for each in targets)
    by = "cv(metric = logloss)" if are_counts else "aic"
    return [Note("means-only", f"{message}: choose the family `by {by}`.")]


def residual_notes(winner: Finalist, is_fitted: bool) -> list[Note]:
    """A winner that is slow to fit is examined only if neighbouring responses are alike."""
    if winner.entry.series_term or is_given(winner.entry):
        return []
    observed = winner.entry.response.target.observed
    if is_fitted or strongest_correlation([observed], [np.arange(len(observed))]):
        return order_notes(winner.fitted)
    return []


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
                f"{listed(counts, most=4)}. They still predict, as if they were certain."
            )
            notes.append(Note("separated-folds", message))
    return [*notes, *_short_series_notes(plan, records)]


def _short_series_notes(plan: ComparePlan, records: Sequence[Scorecard]) -> list[Note]:
    short = [
        (f"`{entry.label}`", f"`{name}`")
        for entry, record in zip(plan.candidates.entries, records, strict=True)
        for tally in record.gathered.values()
        if isinstance(tally, Tally)
        for name in sorted(tally.short_series)
    ]
    if not short:
        return []
    labels, names = (listed(list(dict.fromkeys(each))) for each in zip(*short, strict=True))
    message = (
        f"At some origins, {names} had too little past for {labels}, and got the naive forecast."
    )
    return [Note("short-series-tested", message)]
