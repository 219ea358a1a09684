"""From a statement's formulas to its candidates, all on the same rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np

from evalspec import limits
from evalspec.criteria.ranking import InnerScorer
from evalspec.design.terms import Factor
from evalspec.design.widths import Widths
from evalspec.errors import EvalspecError, FitError, Span
from evalspec.expressions.tree import Expr, summaries_in
from evalspec.learners.learner import Learner, Unfit
from evalspec.learners.linear.pooling import absorbing, pooled
from evalspec.learners.scorer import Scorer
from evalspec.learners.table import LEARNERS, SPECIALS
from evalspec.plan.candidates import Candidates, Entry
from evalspec.plan.criteria.table import bind_criterion, fold_columns
from evalspec.plan.formulas.algebra import Algebra
from evalspec.plan.formulas.expansion import count_nodes, count_variants, variants
from evalspec.plan.formulas.factors import Factors
from evalspec.plan.formulas.leaks import check_counts, check_leaks
from evalspec.plan.formulas.responses import Response, bind_family, bind_response, on_one_scale
from evalspec.plan.formulas.specials import check_family
from evalspec.plan.formulas.trials import Trials, bind_trials
from evalspec.plan.recipes.procedures import PROCEDURES, bind_procedure
from evalspec.plan.recipes.recipe import Context, FitContext, PlainRecipe, Recipe
from evalspec.plan.rows.catalog import Catalog
from evalspec.plan.rows.filled import check_gaps_are_left
from evalspec.plan.rows.frame import select_rows
from evalspec.plan.rows.frequency import class_weight_notes
from evalspec.plan.rows.repeats import with_repeats
from evalspec.plan.rows.setting import Setting
from evalspec.resampling.samples import Sample
from evalspec.syntax import nodes
from evalspec.syntax.nodes import Node
from evalspec.syntax.writing import written


@dataclass(frozen=True)
class _Written:
    """One candidate, with no choice left in it."""

    formula: nodes.Formula
    family: Node | None
    shares_label: bool


def bind_candidates(
    formulas: Sequence[Node], setting: Setting, catalog: Catalog, needed: Sequence[Expr] = ()
) -> Candidates:
    """The statement's candidates. Rows must also be complete in the columns `needed`."""
    span = setting.statement.span
    expanded = _expand(formulas, setting.statement.clause("as"), span)
    folds = fold_columns(setting)
    if trials := bind_trials([each.formula.response for each in expanded], setting):
        setting = trials.setting
    factors = Factors(setting, folds)
    responses = [
        trials.share if trials else _response_factor(each.formula.response, factors)
        for each in expanded
    ]
    # A user's own statistic keeps its name, whatever learners there may come to be.
    wrappers = {*PROCEDURES, *(LEARNERS.keys() - catalog.statistics.keys())}
    specials = SPECIALS.keys() - catalog.statistics.keys()
    among_procedures: dict[object, Any] = {}
    recipes = [
        _recipe(
            each.formula.terms,
            Algebra(factors, response.value, wrappers, specials),
            among_procedures,
        )
        for each, response in zip(expanded, responses, strict=True)
    ]
    families = {node: bind_family(node) if node else None for node in (e.family for e in expanded)}
    _check_leaks(expanded, responses, recipes, trials, setting)
    predictors = list({f.value.key: f.value for each in recipes for f in _factors(each)}.values())
    wanted = [*(each.value for each in responses), *predictors, *folds, *needed]
    frame = select_rows(setting.view, setting.passes, wanted, span)
    inputs = frame.inputs(predictors)
    frame = with_repeats(frame, [*frame.inputs([responses[0].value]).values(), *inputs.values()])
    widths = Widths(inputs)
    width_of = cache(widths.of)  # A procedure's variants may have thousands of terms in common.
    sizes = [width_of(recipe.side.terms) for recipe in recipes]
    limits.DESIGN_COLUMNS.check(max(sizes), span)
    limits.CELLS.check(max(sizes) * len(frame.rows), span)

    bound: dict[object, Response] = {}
    keys = [(factor.key, each.family) for each, factor in zip(expanded, responses, strict=True)]
    for key, each, factor in zip(keys, expanded, responses, strict=True):
        if key not in bound:
            bind = trials.response if trials else partial(bind_response, factor)
            bound[key] = bind(families[each.family], frame, each.formula.response.span)
    scale, shared = on_one_scale(list(bound.values()), frame, span)
    bound = dict(zip(bound, shared, strict=True))
    limits.DESIGN_COLUMNS.check(max(sizes) * max(r.target.width for r in shared), span)
    if shared[0].target.width > 1 and any(recipe.side.offsets for recipe in recipes):
        hint = "use it as a predictor, or model one class against the rest"
        raise EvalspecError("an offset has no meaning for more than two classes", span, hint)
    if all(each.levels for each in shared):
        frame = replace(frame, rows=replace(frame.rows, classes=shared[0].target.y.astype(np.intp)))
        setting.binder.remarks.add(*class_weight_notes(setting.view, frame.rows.weights))

    labels = _labels(expanded, [bound[key] for key in keys])
    entries = tuple(
        Entry(label, each.formula, bound[key], recipe, size)
        for label, each, key, recipe, size in zip(
            labels, expanded, keys, recipes, sizes, strict=True
        )
    )
    for entry in entries:
        check_family(entry.recipe.side.specials, entry.response.target.family, entry.node.span)
    if len(entries) > 1 and any(each.imputes for each in summaries_in(predictors)):
        needs = {
            e.label: [*(f.value for f in (e.response.factor, *_factors(e.recipe))), *folds, *needed]
            for e in entries
        }
        check_gaps_are_left(setting.view, setting.passes, frame.order, needs, span)
    everything = Sample.everything(frame.rows)
    return Candidates(setting, catalog, frame, everything, predictors, inputs, scale, entries)


def only_entry(candidates: Candidates, word: str) -> Entry:
    if len(candidates.entries) > 1:
        count = len(candidates.entries)
        message = f"`{word}` takes one model, and this formula makes {count:,} candidates"
        hint = "write `compare` to score them, or `choose(…)` around them to fit the winner"
        raise EvalspecError(message, candidates.setting.statement.span, hint)
    return candidates.entries[0]


def make_learner(entry: Entry, candidates: Candidates, frozen: bool = False) -> Learner:
    """With `frozen`, it keeps the bases, knots and scales of all the rows, for replicates."""

    def scorer(criterion: Node, recipes: Sequence[Recipe]) -> Scorer:
        rivals = tuple(replace(entry, recipe=recipe) for recipe in recipes) or (entry,)
        bound = bind_criterion(criterion, replace(candidates, entries=rivals), inner=True)
        return InnerScorer(bound, entry.width)

    target = entry.response.target
    if entry.response.failure:
        return Unfit(target, entry.response.failure)
    try:
        context = FitContext(
            candidates.inputs,
            target,
            candidates.catalog.engine,
            candidates.setting.seed,
            candidates.everything,
            scorer,
            frozen,
        )
        return entry.recipe.learner(context)
    except FitError as error:
        return Unfit(target, str(error))


def make_rivals(candidates: Candidates, may_absorb: bool) -> list[Learner]:
    """A learner for each candidate, sharing what work they can.

    With `may_absorb`, a fit may leave out the effects of a category that has many levels.
    """
    learners = [make_learner(entry, candidates) for entry in candidates.entries]
    if may_absorb and candidates.catalog.engine == "auto":
        learners = [absorbing(each) for each in learners]
    return pooled(learners)


def _expand(formulas: Sequence[Node], family: Sequence[Node], span: Span) -> list[_Written]:
    families = count_variants(family[0]) if family else 1
    counts = [count_variants(formula) * families for formula in formulas]
    limits.CANDIDATES.check(sum(counts), span)
    limits.NODES.check(sum(n * count_nodes(f) for n, f in zip(counts, formulas, strict=True)), span)
    options: Sequence[Node | None] = variants(family[0]) if family else [None]
    return [
        _Written(variant, option, count > 1)
        for formula, count in zip(formulas, counts, strict=True)
        for variant, option in product(variants(formula), options)
        if isinstance(variant, nodes.Formula)
    ]


def _response_factor(node: Node, factors: Factors) -> Factor:
    factor = factors.of(node)
    return replace(factor, label=written(node)) if isinstance(node, nodes.Chain) else factor


def _recipe(node: Node, algebra: Algebra, shared: dict[object, Any]) -> Recipe:
    side = algebra.right_side(node)
    if side.procedure is None:
        return PlainRecipe(side)
    context = Context(algebra, lambda each: _recipe(each, algebra, shared), node, shared)
    return bind_procedure(side.procedure, side, context)


def _factors(recipe: Recipe) -> list[Factor]:
    side = recipe.side
    special = (factor for each in side.specials for factor in each.factors)
    return [*(factor for term in side.terms for factor in term.factors), *side.offsets, *special]


def _check_leaks(
    expanded: Sequence[_Written],
    responses: Sequence[Factor],
    recipes: Sequence[Recipe],
    trials: Trials | None,
    setting: Setting,
) -> None:
    checked: dict[object, set[Factor]] = {}
    for each, response, recipe in zip(expanded, responses, recipes, strict=True):
        done, span = checked.setdefault(response.key, set()), each.formula.terms.span
        done.update(new := [factor for factor in _factors(recipe) if factor not in done])
        if trials:
            check_counts(response, trials.counts, new, span)
        elif new:
            setting.binder.remarks.add(*check_leaks(response, new, span))


def _labels(expanded: Sequence[_Written], responses: Sequence[Response]) -> list[str]:
    """The right-hand side, with the response and the family where candidates differ in them."""
    with_response = len({each.factor.key for each in responses}) > 1
    with_family = len({each.outcome.family for each in responses}) > 1
    labels, seen = [], Counter[str]()
    for each, response in zip(expanded, responses, strict=True):
        label = written(each.formula if with_response else each.formula.terms)
        label += f" as {response.outcome.family}" if with_family else ""
        if each.formula.label is not None:
            label = f"{each.formula.label}: {label}" if each.shares_label else each.formula.label
        seen[label] += 1
        labels.append(label if seen[label] == 1 else f"{label} ({seen[label]})")
    return labels
