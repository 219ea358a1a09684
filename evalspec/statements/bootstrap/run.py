"""Runs a `bootstrap`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from evalspec.errors import EvalspecError, counted, listed
from evalspec.expressions import tree
from evalspec.plan.rows.frame import heading
from evalspec.resampling.dependence import strongest_correlation
from evalspec.resampling.intervals import INTERVALS
from evalspec.resampling.samplers import Sampler
from evalspec.resampling.units import Units
from evalspec.results.common import Note
from evalspec.statements.bootstrap.estimates import Label, Summariser
from evalspec.statements.bootstrap.model import ModelStatistics
from evalspec.statements.bootstrap.plan import BootstrapPlan
from evalspec.statements.bootstrap.replicates import jackknife, replicate
from evalspec.statements.bootstrap.result import BootstrapResult
from evalspec.statements.bootstrap.schemes import Resampling
from evalspec.statements.bootstrap.statistics import OfColumns, OfModel
from evalspec.statements.bootstrap.subject import ColumnStatistics, Subject
from evalspec.statements.final import Final, Finalist, fit_to_all
from evalspec.statements.notes import notes_on
from evalspec.workers import Workers

_FEW_PARTS = 10  # With fewer units or blocks, the resamples vary too little.
_MOST_STRATA_TESTED = 5  # The largest ones, since a small stratum cannot show a correlation.

# A subject, a label for each of its statistics, its notes, and its own fields of the result.
_Prepared = tuple[Subject, list[Label], list[Note], dict[str, Any]]


def run_bootstrap(plan: BootstrapPlan, workers: Workers) -> BootstrapResult:
    statistics, units = plan.statistics, plan.resampling.independent.units
    subject, labels, notes, fields = (
        _of_model(statistics, units, plan.resampling.scheme.simulates)
        if isinstance(statistics, OfModel)
        else _of_columns(statistics, units)
    )
    sampler = plan.resampling.sampler(subject)
    estimator = _estimator(plan, subject, sampler, labels, workers)
    estimates = tuple(estimator.estimate(index, label) for index, label in enumerate(labels))
    notes += [*estimator.notes(), *_scheme_notes(plan, subject, sampler)]
    length = sampler.block_length
    frame = statistics.frame
    if length:  # Blocks keep the table's order, whether or not a time is declared.
        frame = replace(frame, notes=tuple(n for n in frame.notes if n.code != "lag-without-time"))
    kinds = dict.fromkeys(each.interval for each in estimates if each.interval)
    if isinstance(statistics, OfModel):
        statistics.candidates.everything.cache.clear()
    return BootstrapResult(
        **heading(plan.setting, frame, notes),
        **fields,
        estimates=estimates,
        reps=plan.reps,
        level=plan.level,
        scheme=replace(plan.resampling, length=length).label,
        scheme_description=_in_words(plan, length),
        interval_descriptions={kind: INTERVALS[kind].description for kind in kinds},
        unique_share=estimator.replicates.unique_share,
        draws=estimator.replicates.values,
    )


def _of_columns(statistics: OfColumns, units: Units) -> _Prepared:
    subject = ColumnStatistics(list(statistics.exprs.values()), statistics.inputs, units)
    pairs = zip(statistics.exprs, subject.estimates, strict=True)
    notes = []
    if undefined := [f"`{name}`" for name, estimate in pairs if np.isnan(estimate)]:
        message = f"{listed(undefined)} cannot be computed from these {counted(units.rows, 'row')}"
        hint = "look for a division by zero, as by the `sd` of a constant, or a `log` of zero"
        if len(undefined) == len(statistics.exprs):
            raise EvalspecError(message, hint=hint)
        notes.append(Note("statistic-undefined", f"{message}: {hint}."))
    labels = [
        Label(name, "extreme" if _has_extreme(expr) else "value")
        for name, expr in statistics.exprs.items()
    ]
    return subject, labels, notes, {"columns": statistics.columns}


def _has_extreme(expr: tree.Expr) -> bool:
    return any(s.name in ("min", "max") or s.parameter in (0, 1) for s in tree.summaries_in([expr]))


def _of_model(statistics: OfModel, units: Units, simulates: bool) -> _Prepared:
    candidates, entry, learner = statistics.candidates, statistics.entry, statistics.learner
    fitted = fit_to_all(learner, entry, candidates)
    subject = ModelStatistics(learner, fitted, statistics.wanted, units)
    labels = {
        "coef": [
            Label(name) for name in (fitted.coefficients.names if fitted.coefficients else ())
        ],
        "r2": [Label("r2")],
        "selection": [Label(term, "share") for term in learner.choices],
    }
    # Resampling allows for overdispersion, so the warning on Poisson intervals does not apply.
    remarks = (each for each in fitted.remarks() if simulates or each.code != "overdispersed")
    notes = notes_on({entry.label: remarks}, named=False)
    if entry.recipe.procedure and "coef" in statistics.wanted:
        message = (
            "Each replicate selects or shrinks anew, and a term that it leaves out counts as 0. "
            "The intervals show how much the procedure's coefficients vary, and may not hold "
            "the true ones as often as their level says."
        )
        notes.append(Note("after-selection", message))
    fields = {
        "formula": entry.formula,
        "outcome": entry.outcome,
        "selected": fitted.selected,
        "final": Final(Finalist(candidates, entry, fitted)),
    }
    return subject, [label for each in statistics.wanted for label in labels[each]], notes, fields


def _estimator(
    plan: BootstrapPlan, subject: Subject, sampler: Sampler, labels: list[Label], workers: Workers
) -> Summariser:
    seed, studentizes = plan.setting.seed, "studentized" in plan.intervals
    replicates = replicate(subject, sampler, plan.reps, seed, studentizes, workers)
    influence = scales = None
    if studentizes:
        scales = subject.standard_errors(sampler.original(), subject.estimates[None])[0]
    needs_jackknife = any(INTERVALS[each].needs_jackknife for each in plan.intervals)
    if needs_jackknife and any(each.kind == "value" for each in labels):
        influence = jackknife(subject, sampler, seed, workers)
    return Summariser(
        subject.estimates, replicates, sampler, plan.level, plan.intervals, influence, scales
    )


def _scheme_notes(plan: BootstrapPlan, subject: Subject, sampler: Sampler) -> Iterator[Note]:
    resampling = plan.resampling
    noun, parts = resampling.noun, sampler.units.count
    if length := sampler.block_length:
        noun, parts = "block", -(-parts // length)
    if parts < _FEW_PARTS:
        message = f"A resample is made of only {counted(parts, noun)}, so the standard errors "
        yield Note("few-units", f"{message}are likely too small, and the intervals are rough.")
    if resampling.strata and (alone := int((resampling.independent.sizes == 1).sum())):
        strata = counted(alone, "stratum", "strata")
        message = (
            f"In {strata} of `{resampling.strata}` there is only one {noun}, which cannot vary."
        )
        yield Note("lone-strata", message)
    if (
        noun == "row"
        and not resampling.scheme.simulates
        and not plan.setting.structure.frequency  # The copies of a row are neighbours.
        and (correlation := _serial_correlation(resampling, subject))
    ):
        message = (
            f"Neighbouring rows are alike (a correlation of {correlation:.2f}), yet rows are "
            "resampled singly. Unless the table was merely sorted, the standard errors are too "
            "small: declare `with time = column` or `with group = column`, or write "
            "`by stationary`."
        )
        yield Note("serial-correlation", message)


def _serial_correlation(resampling: Resampling, subject: Subject) -> float | None:
    """Strata are looked at one by one, since resampling keeps the differences between them."""
    independent = resampling.independent
    strata = independent.strata[independent.units.of(np.arange(independent.units.rows))]
    largest = np.argsort(-independent.sizes, kind="stable")[:_MOST_STRATA_TESTED]
    return strongest_correlation(subject.series(), [np.flatnonzero(strata == s) for s in largest])


def _in_words(plan: BootstrapPlan, length: int | None) -> str:
    resampling, group = plan.resampling, plan.setting.structure.group
    label = resampling.grouping or (group and group.label)
    units = f"whole groups of `{label}`" if label else "whole rows"
    words = resampling.scheme.methods.format(
        units=units, column=resampling.strata, length=counted(length or 0, resampling.noun)
    )
    return f"{words} (the Politis-White length)" if length and not resampling.length else words
