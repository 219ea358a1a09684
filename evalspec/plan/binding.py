"""From a statement's formulas to its candidates, all on the same rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from evalspec import limits
from evalspec.arrays import Floats
from evalspec.criteria.ranking import InnerScorer
from evalspec.design.terms import Factor
from evalspec.design.widths import Widths
from evalspec.errors import EvalspecError, FitError, listed
from evalspec.expressions.tree import Expr, summaries_in
from evalspec.learners.absorbed.many_levels import absorbing, listing_levels
from evalspec.learners.family import AnyTarget
from evalspec.learners.kind import LearnerKind
from evalspec.learners.learner import Learner, Unfit
from evalspec.learners.linear.pooling import pooled
from evalspec.learners.scorer import Scorer
from evalspec.learners.table import LEARNERS, SPECIALS
from evalspec.plan.candidates import Candidates, Entry
from evalspec.plan.criteria.table import bind_criterion, fold_columns
from evalspec.plan.formulas.algebra import Algebra
from evalspec.plan.formulas.factors import Factors
from evalspec.plan.formulas.leaks import check_counts, check_leaks
from evalspec.plan.formulas.places import holders_among
from evalspec.plan.formulas.responses import Response, bind_family, bind_response, on_one_scale
from evalspec.plan.formulas.series import check_regressors, check_series
from evalspec.plan.formulas.specials import check_errors, check_family
from evalspec.plan.formulas.survival import bind_survival, is_survival
from evalspec.plan.formulas.trials import Trials, bind_trials
from evalspec.plan.formulas.variants import Written, expand, expand_term_sets, labels_of
from evalspec.plan.memory import check_memory
from evalspec.plan.recipes.procedures import PROCEDURES, bind_procedure
from evalspec.plan.recipes.recipe import Context, FitContext, PlainRecipe, Recipe
from evalspec.plan.rows.catalog import Catalog
from evalspec.plan.rows.filled import check_gaps_are_left
from evalspec.plan.rows.frame import select_rows
from evalspec.plan.rows.frequency import class_weight_notes
from evalspec.plan.rows.repeats import with_repeats
from evalspec.plan.rows.setting import Setting
from evalspec.resampling.samples import Sample
from evalspec.results.common import Note
from evalspec.syntax import nodes
from evalspec.syntax.nodes import Node
from evalspec.syntax.writing import written


def bind_candidates(
    formulas: Sequence[Node],
    setting: Setting,
    catalog: Catalog,
    needed: Sequence[Expr] = (),
    may_absorb: bool = False,
) -> Candidates:
    """The statement's candidates. Rows must also be complete in the columns `needed`.

    With `may_absorb`, the caller must `check_cells` of each model whose columns it will build.
    """
    span = setting.statement.span
    # A user's own statistic keeps its name, whatever words there may come to be.
    taken = catalog.statistics.keys() - catalog.learners.keys()
    wrappers = {*PROCEDURES, *LEARNERS, *catalog.learners} - (taken & {*LEARNERS, "average"})
    specials = SPECIALS.keys() - taken
    holders = holders_among({*wrappers, *specials})
    expanded = expand(formulas, setting.statement.clause("as"), holders, span)
    folds = fold_columns(setting)
    if trials := bind_trials([each.formula.response for each in expanded], setting):
        setting = trials.setting
    factors = Factors(setting, folds)

    def response_of(each: Written) -> Factor:
        return trials.share if trials else _response_factor(each.formula.response, factors, setting)

    def algebra_of(each: Written) -> Algebra:
        return Algebra(factors, response_of(each).value, wrappers, specials)

    expanded = expand_term_sets(expanded, setting.statement, algebra_of)
    responses = list(map(response_of, expanded))
    bind_recipe = partial(_recipe, shared={}, learners=LEARNERS | catalog.learners)
    recipes = [bind_recipe(each.formula.terms, algebra_of(each)) for each in expanded]
    families = {node: bind_family(node) if node else None for node in (e.family for e in expanded)}
    _check_leaks(expanded, responses, recipes, trials, setting)
    predictors = list({f.value.key: f.value for each in recipes for f in each.factors}.values())
    required = {f.value.key for each in recipes for f in each.required}
    gappy = frozenset(each.key for each in predictors) - required
    wanted = [*(each.value for each in responses), *predictors, *folds, *needed]
    gappy -= {each.key for each in (*(r.value for r in responses), *folds, *needed)}
    frame = select_rows(setting.view, setting.kept, wanted, span, gappy)
    inputs = frame.inputs(predictors)
    frame = with_repeats(frame, [*frame.inputs([responses[0].value]).values(), *inputs.values()])
    widths = Widths(inputs)
    width_of = cache(widths.of)  # A procedure's variants may have thousands of terms in common.
    sizes = [width_of(recipe.side.terms) for recipe in recipes]
    cause = widths.widest(recipes[sizes.index(max(sizes))].side.terms)
    limits.DESIGN_COLUMNS.check(max(sizes), span, cause=cause)
    if not may_absorb:
        limits.CELLS.check(max(sizes) * len(frame.rows), span, cause=cause)

    bound: dict[object, Response] = {}
    keys = [(factor.key, each.family) for each, factor in zip(expanded, responses, strict=True)]
    for key, each, factor in zip(keys, expanded, responses, strict=True):
        if key not in bound:
            bind = trials.response if trials else partial(bind_response, factor)
            bound[key] = bind(families[each.family], frame, each.formula.response.span)
    scale, shared = on_one_scale(list(bound.values()), frame, span)
    bound = dict(zip(bound, shared, strict=True))
    limits.DESIGN_COLUMNS.check(max(sizes) * max(r.target.width for r in shared), span, cause=cause)
    is_unordered = any(e.target.width > 1 and not e.target.family.is_ordered for e in shared)
    if is_unordered and any(recipe.side.offsets for recipe in recipes):
        hint = "use it as a predictor, or model one class against the rest"
        raise EvalspecError("an offset has no meaning for more than two classes", span, hint)
    if all(each.levels for each in shared):
        frame = replace(frame, rows=replace(frame.rows, classes=shared[0].target.y.astype(np.intp)))
        setting.binder.remarks.add(*class_weight_notes(setting.view, frame.rows.weights))
    elif scale.form == "survival" and (censored := np.signbit(shared[0].target.y)).any():
        frame = replace(frame, rows=replace(frame.rows, events=1 - censored.astype(np.intp)))
    frame = replace(frame, events=_events(shared[0].target, frame.rows.weights))

    labels = labels_of(expanded, [bound[key] for key in keys])
    entries = tuple(
        Entry(label, each.formula, bound[key], recipe, size, each.without)
        for label, each, key, recipe, size in zip(
            labels, expanded, keys, recipes, sizes, strict=True
        )
    )
    for entry in entries:
        check_family(entry.recipe.side.specials, entry.response.target.family, entry.node.span)
        check_errors(entry.recipe.side.specials, setting.options.get("se"))
        check_series(entry.recipe.side.specials, setting, entry.node.span)
        for option in entry.recipe.alternatives:
            check_regressors(option.side, entry.response.factor.value, entry.node.span)
    if len(entries) > 1 and any(each.imputes for each in summaries_in(predictors)):
        needs = {
            e.label: [*(f.value for f in (e.response.factor, *e.recipe.required)), *folds, *needed]
            for e in entries
        }
        check_gaps_are_left(setting.view, setting.passes, frame.order, needs, span)
    if catalog.engine != "auto" and (own := [e.label for e in entries if not e.follows_engine]):
        names = listed([f"`{each}`" for each in own], most=4)
        message = f"The engine `{catalog.engine}` was not used for {names}: it has one solver."
        setting.binder.remarks.add(Note("engine-unused", message))
    everything = Sample.everything(frame.rows)
    return Candidates(
        setting, catalog, frame, everything, predictors, inputs, scale, entries, gappy
    )


def check_cells(entry: Entry, candidates: Candidates, learner: Learner | None = None) -> None:
    """Of every column, unless the `learner` does without some."""
    cells = entry.width * (rows := len(candidates.frame.rows))
    if cells > limits.CELLS.most and not (
        learner and learner.least_cells(rows, entry.width) < cells
    ):
        cause = Widths(candidates.inputs).widest(entry.recipe.side.terms)
        limits.CELLS.check(cells, candidates.setting.statement.span, cause=cause)


def only_entry(candidates: Candidates, word: str) -> Entry:
    if len(candidates.entries) > 1:
        count = len(candidates.entries)
        message = f"`{word}` takes one model, and this formula makes {count:,} candidates"
        hint = "write `compare` to score them, or `choose(…)` around them to fit the winner"
        raise EvalspecError(message, candidates.setting.statement.span, hint)
    return candidates.entries[0]


def make_learner(
    entry: Entry, candidates: Candidates, frozen: bool = False, standardised: bool = False
) -> Learner:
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
            standardised,
        )
        return entry.recipe.learner(context)
    except FitError as error:
        return Unfit(target, str(error))


def make_rivals(candidates: Candidates, may_absorb: bool) -> list[Learner]:
    """A learner for each candidate, sharing what work they can.

    With `may_absorb`, a fit may leave out the effects of a category that has many levels.
    """
    learners = [make_learner(entry, candidates) for entry in candidates.entries]
    rivals = [absorbing(each) for each in learners] if may_absorb else learners
    for plain, rival, entry in zip(learners, rivals, candidates.entries, strict=True):
        # The winner's own fit must do without the columns too.
        if rival is plain or listing_levels(plain, candidates.frame.rows) is plain:
            check_cells(entry, candidates, plain)
        check_memory(rival, entry, candidates)
    return pooled(rivals)


def _response_factor(node: Node, factors: Factors, setting: Setting) -> Factor:
    if is_survival(node, setting):
        return bind_survival(node, setting)[0]
    factor = factors.of(node)
    return replace(factor, label=written(node)) if isinstance(node, nodes.Chain) else factor


def _events(target: AnyTarget, trials: Floats | None) -> int | None:
    """The rows of the later of two classes, the times that are not censored, or the successes."""
    if target.classes:
        return int(target.y.sum()) if len(target.classes) == 2 else None
    if target.family.response == "survival":
        return int((~np.signbit(target.y)).sum())
    if target.family.response == "binary" and trials is not None:
        return round(float(target.y @ trials))
    return None


def _recipe(
    node: Node, algebra: Algebra, shared: dict[object, Any], learners: Mapping[str, LearnerKind]
) -> Recipe:
    side = algebra.right_side(node)
    if side.procedure is None:
        return PlainRecipe(side)
    context = Context(
        algebra, lambda each: _recipe(each, algebra, shared, learners), node, shared, learners
    )
    return bind_procedure(side.procedure, side, context)


def _check_leaks(
    expanded: Sequence[Written],
    responses: Sequence[Factor],
    recipes: Sequence[Recipe],
    trials: Trials | None,
    setting: Setting,
) -> None:
    checked: dict[object, set[Factor]] = {}
    for each, response, recipe in zip(expanded, responses, recipes, strict=True):
        done, span = checked.setdefault(response.key, set()), each.formula.terms.span
        done.update(new := [factor for factor in recipe.factors if factor not in done])
        if trials:
            check_counts(response, trials.counts, new, span)
        elif new:
            node = each.formula.response
            for part in (
                bind_survival(node, setting)[1] if is_survival(node, setting) else [response]
            ):
                setting.binder.remarks.add(*check_leaks(part, new, span))
