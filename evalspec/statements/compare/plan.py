"""The plan of a `compare`."""

from dataclasses import dataclass, replace

from evalspec import limits
from evalspec.criteria.criterion import Criterion
from evalspec.criteria.forecasts import Windows
from evalspec.criteria.in_sample import MallowsCp
from evalspec.criteria.threshold import Thresholded
from evalspec.errors import EvalspecError
from evalspec.learners.learner import Learner
from evalspec.metrics import METRICS, Metric
from evalspec.plan.binding import bind_candidates, check_cells, make_rivals
from evalspec.plan.candidates import Candidates, Entry
from evalspec.plan.criteria.forecasts import each_horizon
from evalspec.plan.criteria.given import is_given, refitted_notes
from evalspec.plan.criteria.table import bind_criterion, default_metrics
from evalspec.plan.criteria.threshold import at_threshold, threshold_of
from evalspec.plan.leverages import check_leverages
from evalspec.plan.rows.setting import bind_setting
from evalspec.resampling.splits import DEFAULT_FOLDS
from evalspec.results.common import Note
from evalspec.statements.kind import Above
from evalspec.statements.own_rows import with_own_rows
from evalspec.syntax import nodes
from evalspec.syntax.arguments import choice, flag
from evalspec.syntax.nodes import Node

COMPARE_OPTIONS = {
    "pick": "`best`, or `simplest` for the contender that has the fewest parameters",
    "threshold": "the probability above which the event is predicted, or a metric to tune it for",
    "show_leak": "also show the invalid score of selecting once, on all rows",
}


@dataclass(frozen=True)
class Heading:
    """One column of scores."""

    criterion: int
    metric: int
    label: str
    error_rate: int | None  # The metric to show beside a default score for classes.


@dataclass(frozen=True)
class ComparePlan:
    candidates: Candidates
    learners: list[Learner]
    criteria: list[Criterion]
    headings: list[Heading]
    deciding: int
    show_leak: bool
    picks_simplest: bool
    threshold: float | Metric | None  # A metric is what it is tuned for.

    @property
    def searches(self) -> bool:
        return any(entry.recipe.searches for entry in self.candidates.entries)

    def describe(self) -> list[str]:
        criteria = (self.criteria[each.criterion] for each in self.headings)
        lines = [
            f"{heading.label}: {criterion.description}{criterion.details}"
            for heading, criterion in zip(self.headings, criteria, strict=True)
        ]
        lines[self.deciding] += " (picks the winner)"
        return [*self.candidates.describe(), *lines]


def plan_compare(statement: nodes.Analysis, above: Above) -> ComparePlan:
    setting = bind_setting(statement, above.catalog, COMPARE_OPTIONS)
    show_leak = "show_leak" in setting.options and flag(setting.options["show_leak"], "`show_leak`")
    pick = setting.options.get("pick")
    picks_simplest = bool(pick and choice(pick, ("best", "simplest"), "pick") == "simplest")
    candidates = bind_candidates(statement.parts, setting, above.catalog, may_absorb=True)
    bare = {name: nodes.Name(name, span=statement.span) for name in ("cv", "aic", "bic")}
    asked: list[Node] = list(statement.clause("by") or bare.values())
    conflict, threshold = candidates.likelihood_conflict, threshold_of(candidates)
    is_split = not all(map(is_given, candidates.entries)) or isinstance(threshold, Metric)
    setting.binder.remarks.add(*refitted_notes(candidates))
    if not statement.clause("by") and not is_split:
        asked = [nodes.Name(name, span=statement.span) for name in default_metrics(candidates)]
    elif not statement.clause("by") and (conflict or not candidates.offering("likelihood")):
        asked = [bare["cv"]]
        if conflict:
            message = f"AIC and BIC are left out: they cannot compare {conflict}."
            setting.binder.remarks.add(Note("likelihoods-left-out", message))
    criteria = [bind_criterion(node, candidates) for node in asked]
    stands_for = [each_horizon(each, candidates) for each in criteria]
    asked = [node for node, own in zip(asked, stands_for, strict=True) for _ in own]
    criteria = [each for own in stands_for for each in own]

    unfit_to_decide = _why_in_sample_cannot_decide(candidates)
    if unfit_to_decide and not any(each.held_out for each in criteria):
        asked.append(bare["cv"])
        criteria.append(bind_criterion(bare["cv"], candidates))
        message = f"`cv` is added to pick the winner, since {unfit_to_decide}."
        setting.binder.remarks.add(Note("cv-added", message))
    if not statement.clause("by") and is_split:
        folds = criteria[0].fits(candidates.everything)
        criteria[0] = replace(criteria[0], label=f"cv({min(folds, DEFAULT_FOLDS)})")
    fits = 1 + sum(each.fits(candidates.everything) for each in criteria)
    limits.FITS.check(fits * sum(entry.recipe.fits for entry in candidates.entries), statement.span)

    headings = _headings(criteria, asked)
    deciding = next(
        index
        for index, each in enumerate(headings)
        if criteria[each.criterion].held_out or not unfit_to_decide
    )
    for heading in (each for each in headings if each.error_rate):
        criterion = criteria[heading.criterion]
        criteria[heading.criterion] = replace(
            criterion, metrics=(*criterion.metrics, at_threshold(METRICS["error"], candidates))
        )
    for entry in candidates.entries if any(isinstance(e, MallowsCp) for e in criteria) else ():
        check_cells(entry, candidates)  # Its variance comes from a fit with every column built.
    may_absorb = not any(isinstance(each, Windows) and each.forecasts for each in criteria)

    def tuned(learner: Learner, entry: Entry) -> Learner:
        if not isinstance(threshold, Metric):
            return learner
        return Thresholded(learner, learner.target, threshold, setting.seed, _is_flexible(entry))

    learners = list(map(tuned, make_rivals(candidates, may_absorb), candidates.entries))
    if any(each.has_formula(candidates.everything) for each in criteria):
        for learner in learners:
            check_leverages(learner, candidates.everything, statement.span, for_loo=True)
    criteria = with_own_rows(criteria, candidates, learners, tuned)
    return ComparePlan(
        candidates, learners, criteria, headings, deciding, show_leak, picks_simplest, threshold
    )


def _is_flexible(entry: Entry) -> bool:
    return entry.recipe.searches or not (is_given(entry) or "likelihood" in entry.offers)


def _why_in_sample_cannot_decide(candidates: Candidates) -> str | None:
    if any(entry.recipe.searches for entry in candidates.entries):
        return "in-sample criteria ignore a search"
    if any("likelihood" not in entry.recipe.offers for entry in candidates.entries):
        return "in-sample criteria cannot judge a candidate that has no likelihood"
    return None


def _headings(criteria: list[Criterion], asked: list[Node]) -> list[Heading]:
    by_label: dict[str, Heading] = {}
    for index, (criterion, node) in enumerate(zip(criteria, asked, strict=True)):
        names_metric = any(
            isinstance(part, nodes.Keyword) and part.name.text == "metric" for part in node.parts
        )
        for place, metric in enumerate(criterion.metrics or [None]):
            label = criterion.label
            if metric and names_metric:
                opening = f"{label[:-1]}, " if label.endswith(")") else f"{label}("
                label = f"{opening}metric = {metric.name})"
            if label in by_label:
                raise EvalspecError(f"`{label}` is asked for twice", node.span, "keep one")
            is_default_for_classes = metric and metric.name == "logloss" and not names_metric
            by_label[label] = Heading(index, place, label, 1 if is_default_for_classes else None)
    return list(by_label.values())
