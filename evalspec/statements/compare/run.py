"""Runs a `compare`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from evalspec.criteria.criterion import Criterion
from evalspec.criteria.held_out import CrossValidation, Tally
from evalspec.criteria.in_sample import Information
from evalspec.criteria.ranking import Standings
from evalspec.criteria.scoring import Scorecard, ScoringJob, score
from evalspec.errors import EvalspecError, FitError
from evalspec.learners.learner import Learner
from evalspec.plan.candidates import Entry
from evalspec.plan.rows.frame import heading
from evalspec.results.common import finite
from evalspec.statements.compare.held_out import HeldOut
from evalspec.statements.compare.lead import (
    dependence_notes,
    family_notes,
    fold_notes,
    lead_of,
    outlier_notes,
)
from evalspec.statements.compare.plan import ComparePlan, Heading
from evalspec.statements.compare.result import Candidate, CompareResult, Measure, Score
from evalspec.statements.final import Final, Finalist
from evalspec.statements.notes import date_notes, notes_on
from evalspec.workers import Workers

_KEPT_PREDICTIONS = 20_000_000  # Beyond this, those that are asked for are made again.
_BLOCK_CELLS = 25_000_000
_BLOCK_CANDIDATES = 32
_BLOCK_POOLED = 1024  # These cost little beside their moments, which each block takes anew.
_CURVES = 6


def run_compare(plan: ComparePlan, workers: Workers) -> CompareResult:
    candidates = plan.candidates
    records = _score(plan, plan.learners, _keeping_predictions(plan), workers)
    standings = [
        Standings.of(records, plan.criteria[each.criterion], each.criterion, each.metric)
        for each in plan.headings
    ]
    winner = standings[plan.deciding].best
    if winner is None:
        raise _no_winner(plan, records)
    leaked = _leaked(plan, workers) if plan.show_leak else None
    columns = [
        _scores(plan, each, standing, records, leaked)
        for each, standing in zip(plan.headings, standings, strict=True)
    ]
    held_out = HeldOut(plan, records, winner)
    pairs = zip(candidates.entries, records, strict=True)
    remarks = {entry.label: record.summary.remarks for entry, record in pairs if record.summary}
    notes = notes_on(remarks, named=True) + fold_notes(plan, records)
    notes += (
        outlier_notes(plan, standings, held_out) + date_notes(candidates) + dependence_notes(plan)
    )
    notes += family_notes(plan)
    ranked = np.argsort(standings[plan.deciding].losses, kind="stable")
    shown = [
        winner,
        *(each for each in ranked[:_CURVES] if each != winner and not records[each].failure),
    ]
    lead = lead_of(plan, standings, held_out)
    first, *rivals = (Finalist(candidates, candidates.entries[each]) for each in shown[:_CURVES])
    final = Final(first, tuple(rivals), is_winner=len(records) > 1)
    final.fit_if_quick(records[winner].summary)
    candidates.everything.cache.clear()
    return CompareResult(
        **heading(candidates.setting, candidates.frame, notes),
        final=final,
        response=candidates.scale.label,
        measures=tuple(
            _measure(plan, *each) for each in zip(plan.headings, standings, strict=True)
        ),
        candidates=tuple(
            _candidate(entry, record, scores)
            for entry, record, *scores in zip(candidates.entries, records, *columns, strict=True)
        ),
        deciding=plan.deciding,
        lead=lead,
        predictions=held_out.of_winner,
        list_held_out=held_out.listing,
    )


def _keeping_predictions(plan: ComparePlan) -> list[Criterion]:
    rounds = sum(each.repeats for each in plan.criteria if isinstance(each, CrossValidation))
    width = plan.learners[0].target.width
    keeps = (
        len(plan.learners) * len(plan.candidates.frame.rows) * rounds * width <= _KEPT_PREDICTIONS
    )
    return [
        replace(each, keeps_predictions=keeps) if isinstance(each, CrossValidation) else each
        for each in plan.criteria
    ]


def _score(
    plan: ComparePlan, learners: Sequence[Learner], criteria: Sequence[Criterion], workers: Workers
) -> list[Scorecard]:
    candidates = plan.candidates
    width = max(entry.width for entry in candidates.entries)
    job = ScoringJob(learners, criteria, candidates.everything, width)
    return score(job, _blocks(plan), partial(workers.map, label="compare"))


def _blocks(plan: ComparePlan) -> list[slice]:
    """Runs of candidates whose matrices fit in memory together."""
    starts, cells, seen = [0], 0, set[object]()
    for index, (entry, learner) in enumerate(
        zip(plan.candidates.entries, plan.learners, strict=True)
    ):
        # A procedure's variants have one matrix between them, and so have a pool's members.
        pool = learner.shared_moments
        matrix = pool or frozenset(term.key for term in entry.recipe.side.terms)
        size = entry.width * len(plan.candidates.frame.rows)
        is_full = matrix not in seen and cells + size > _BLOCK_CELLS
        most = _BLOCK_POOLED if pool else _BLOCK_CANDIDATES
        if index and (is_full or index - starts[-1] >= most):
            starts.append(index)
            cells, seen = 0, set()
        cells += size * (matrix not in seen)
        seen.add(matrix)
    return [slice(*ends) for ends in zip(starts, [*starts[1:], None], strict=True)]


def _leaked(plan: ComparePlan, workers: Workers) -> list[Scorecard]:
    def settled(learner: Learner) -> Learner:
        try:
            return learner.settle(plan.candidates.everything)
        except FitError:
            return learner

    return _score(plan, [settled(each) for each in plan.learners], plan.criteria, workers)


def _no_winner(plan: ComparePlan, records: list[Scorecard]) -> EvalspecError:
    label, deciding = plan.candidates.entries[0].label[:200], plan.headings[plan.deciding].label
    if records[0].failure:
        message = f"no candidate can be fitted; for `{label}`: {records[0].failure}"
        return EvalspecError(message, hint="simplify the formulas, or use more rows")
    why = (
        "separation leaves no likelihood"
        if records[0].summary and records[0].summary.separated
        else "it is undefined here"
    )
    return EvalspecError(f"no candidate has a score by `{deciding}`: {why}", hint="compare `by cv`")


def _measure(plan: ComparePlan, heading: Heading, standings: Standings) -> Measure:
    criterion = plan.criteria[heading.criterion]
    metric = criterion.metrics[heading.metric] if criterion.metrics else None
    return Measure(
        name=criterion.name,
        criterion=criterion.label,
        metric=metric.name if metric else None,
        label=heading.label,
        description=criterion.description,
        details=criterion.details,
        metric_description=metric.description if metric else None,
        better=standings.better,
        held_out=criterion.held_out,
        ignores_search=plan.searches and not criterion.held_out,
        best=standings.best,
        simplest=standings.simplest,
    )


def _scores(
    plan: ComparePlan,
    heading: Heading,
    standings: Standings,
    records: list[Scorecard],
    leaked: list[Scorecard] | None,
) -> list[Score]:
    criterion, best = plan.criteria[heading.criterion], standings.best
    distances = (standings.losses - (np.nan if best is None else standings.losses[best])).clip(
        min=0
    )
    odds = np.exp(-distances / 2) if isinstance(criterion, Information) else distances * np.nan
    weights, paired = odds / np.nansum(odds), standings.paired_errors(best)

    def beside(scorecards: list[Scorecard] | None, index: int, metric: int | None) -> float | None:
        if scorecards is None or metric is None:
            return None
        return finite(scorecards[index].assessments[heading.criterion][metric].value)

    return [
        Score(
            value=finite(assessment.value),
            se=finite(standings.errors[index]),
            distance=finite(distances[index]),
            distance_se=None if index == best else finite(paired[index]),
            weight=finite(weights[index]),
            error_rate=beside(records, index, heading.error_rate),
            leaked=beside(leaked, index, heading.metric if criterion.held_out else None),
        )
        for index, assessment in enumerate(standings.assessments)
    ]


def _candidate(entry: Entry, record: Scorecard, scores: list[Score]) -> Candidate:
    summary = record.summary
    tally = next((each for each in record.gathered.values() if isinstance(each, Tally)), None)
    agreement = None
    if tally and summary and summary.selected is not None:
        counts = dict.fromkeys(summary.selected, 0) | tally.selections
        ordered = sorted(counts, key=lambda term: -counts[term])
        agreement = {term: counts[term] / tally.trainings for term in ordered}
    parameters = finite(summary.parameters) if summary else None
    return Candidate(
        label=entry.label,
        outcome=entry.outcome,
        parameters=int(parameters)
        if parameters is not None and parameters.is_integer()
        else parameters,
        scores=tuple(scores),
        failure=record.failure,
        perfect=bool(summary and summary.is_perfect),
        procedure=entry.recipe.procedure,
        selected=summary.selected if summary else None,
        agreement=agreement,
        penalty=summary.penalty if summary else None,
    )
