"""Runs a `compare`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from evalspec.criteria.criterion import Criterion
from evalspec.criteria.forecasts import RollingOrigins
from evalspec.criteria.held_out import CrossValidation
from evalspec.criteria.ranking import Standings
from evalspec.criteria.scoring import Scorecard, ScoringJob, score
from evalspec.criteria.tally import Tally
from evalspec.errors import EvalspecError, FitError
from evalspec.learners.learner import Learner
from evalspec.plan.candidates import Entry
from evalspec.plan.criteria.given import is_given
from evalspec.plan.rows.frame import heading
from evalspec.results.common import Note, finite
from evalspec.statements.compare.best_of_many import corrected_score
from evalspec.statements.compare.classified import classified, few_events_notes
from evalspec.statements.compare.columns import measure_of, scores_of
from evalspec.statements.compare.contenders import Challengers, simplest_of
from evalspec.statements.compare.contest import Contest
from evalspec.statements.compare.dropped_terms import dropped_terms
from evalspec.statements.compare.held_out import HeldOut
from evalspec.statements.compare.lead import lead_of
from evalspec.statements.compare.notes import (
    family_notes,
    fold_notes,
    likelihood_notes,
    outlier_notes,
    residual_notes,
)
from evalspec.statements.compare.plan import ComparePlan
from evalspec.statements.compare.random_effects import question_notes
from evalspec.statements.compare.result import Candidate, CompareResult, Score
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
    best = standings[plan.deciding].best
    if best is None:
        raise _no_winner(plan, records)
    contest = Contest(plan, records, standings)
    challengers = Challengers(contest, best)
    contenders = challengers.contenders()
    winner = simplest_of(contest, contenders) if plan.picks_simplest else best
    held_out = HeldOut(plan, records, winner)
    corrected = corrected_score(contest, best) if winner == best else None
    leaked = _leaked(plan, workers) if plan.show_leak else None
    columns = [scores_of(challengers, at, corrected, leaked) for at in range(len(standings))]
    stated = _stated(contest)
    is_tested = stated is not None and contest.criterion(stated).held_out
    notes = _notes(contest, held_out) + few_events_notes(contest, held_out, stated)
    ranked = np.argsort(standings[plan.deciding].losses, kind="stable")
    shown = [
        winner,
        *(each for each in ranked[:_CURVES] if each != winner and not records[each].failure),
    ]
    lead, classes = lead_of(challengers, held_out), classified(contest, held_out, stated)
    measures = tuple(measure_of(contest, at, contenders) for at in range(len(standings)))
    rows_tested = contest.rows_tested(stated) if stated is not None and is_tested else None
    first, *rivals = (Finalist(candidates, candidates.entries[each]) for each in shown[:_CURVES])
    final = Final(first, tuple(rivals), is_winner=len(records) > 1)
    if any(isinstance(each, RollingOrigins) for each in plan.criteria):
        final = final.on_own_rows
    notes += residual_notes(first, final.fit_if_quick(records[winner].summary))
    dropped = dropped_terms(contest)
    candidates.everything.cache.clear()
    return CompareResult(
        **heading(candidates.setting, candidates.frame, notes),
        final=final,
        response=candidates.scale.label,
        measures=measures,
        candidates=tuple(
            _candidate(entry, record, scores)
            for entry, record, *scores in zip(candidates.entries, records, *columns, strict=True)
        ),
        deciding=plan.deciding,
        recommended=winner,
        contenders=tuple(contenders),
        lead=lead,
        stated=stated,
        rows_tested=rows_tested,
        corrected=corrected,
        dropped=dropped,
        classified=classes,
        predictions=held_out.of_winner,
        list_held_out=held_out.listing,
    )


def _stated(contest: Contest) -> int | None:
    """The first held-out measure; failing that, the first that has a metric."""
    with_metric = [each for each in contest.measures if contest.metric(each)]
    held_out = [each for each in with_metric if contest.criterion(each).held_out]
    return next(iter(held_out or with_metric), None)


def _notes(contest: Contest, held_out: HeldOut) -> list[Note]:
    plan, records = contest.plan, contest.records
    pairs = zip(plan.candidates.entries, records, strict=True)
    remarks = {entry.label: record.summary.remarks for entry, record in pairs if record.summary}
    return [
        *notes_on(remarks, named=True),
        *fold_notes(plan, records),
        *question_notes(plan),
        *outlier_notes(plan, contest.standings, held_out),
        *date_notes(plan.candidates),
        *likelihood_notes(plan),
        *family_notes(plan),
    ]


def _keeping_predictions(plan: ComparePlan) -> list[Criterion]:
    validations = (each for each in plan.criteria if isinstance(each, CrossValidation))
    rounds = sum(each.shown(plan.candidates.everything).repeats for each in validations)
    width = plan.learners[0].target.width
    keeps = (
        len(plan.learners) * len(plan.candidates.frame.rows) * rounds * width <= _KEPT_PREDICTIONS
    )
    return [
        replace(each, keeps_predictions=keeps, keeps_units=True)
        if isinstance(each, CrossValidation)
        else each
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
        is_given=is_given(entry),
    )
