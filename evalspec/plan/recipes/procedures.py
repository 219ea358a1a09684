"""The vocabulary of procedures: each record checks its arguments and makes a recipe."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from math import comb
from typing import cast

from evalspec import limits
from evalspec.errors import EvalspecError, counted
from evalspec.learners.linear.routes import Method, StopRule
from evalspec.plan.formulas.algebra import RightSide
from evalspec.plan.formulas.expansion import count_nodes, count_variants, variants
from evalspec.plan.formulas.places import Pruner, holders_among
from evalspec.plan.formulas.term_sets import with_term_sets
from evalspec.plan.recipes.average import PENALTIES, AverageRecipe
from evalspec.plan.recipes.learners import bind_learner
from evalspec.plan.recipes.procedure_recipes import (
    ChooseRecipe,
    Inside,
    SearchRecipe,
    ShrinkageRecipe,
    bare_cv,
)
from evalspec.plan.recipes.recipe import Context, Recipe
from evalspec.syntax import nodes
from evalspec.syntax.arguments import choice, match_arguments, number, whole_number
from evalspec.syntax.nodes import Node
from evalspec.syntax.writing import written

_DEFAULT_MIX = 0.5


@dataclass(frozen=True)
class _Use:
    """One procedure as written."""

    call: nodes.Call
    given: Mapping[str, Node]
    outside: RightSide
    context: Context

    @property
    def name(self) -> str:
        return self.call.name.text

    def refuse(self, argument: str, message: str, hint: str) -> EvalspecError:
        return EvalspecError(f"`{self.name}` {message}", self.given[argument].span, hint)

    def rivals(self, value: float | None) -> set[float]:
        """The k or penalty of each candidate that differs in nothing else; later ones join it."""
        others = frozenset(each for each in self.given.items() if each[0] not in ("k", "penalty"))
        found: set[float] = self.context.shared.setdefault((self.name, others), set())
        found.update([] if value is None else [value])
        return found


@dataclass(frozen=True)
class ProcedureKind:
    description: str
    bind: Callable[[_Use], Recipe]
    required: tuple[str, ...] = ("terms",)
    optional: tuple[str, ...] = ()
    named: tuple[str, ...] = ()


def bind_procedure(call: nodes.Call, outside: RightSide, context: Context) -> Recipe:
    if kind := context.learners.get(call.name.text):
        return bind_learner(kind, call, outside, context.algebra)
    return PROCEDURES[call.name.text].bind(_Use(call, _arguments(call), outside, context))


def _arguments(call: nodes.Call) -> dict[str, Node]:
    kind = PROCEDURES[call.name.text]
    return match_arguments(call, kind.required, kind.optional, kind.named)


def _inside(use: _Use, keeps_margins: bool) -> Inside:
    """The terms that a procedure works on, and the chain of `top`s that they pass through."""
    algebra, whole, call = use.context.algebra, use.context.whole, use.call
    layers = []
    while True:
        given = _arguments(call)
        side = algebra.right_side(given["terms"])
        k = given["k"] if call.name.text == "top" else None
        layers.append((side.terms, k))
        whole = _substituted(whole, call, given["terms"])
        if side.procedure is None:
            break
        if (inner := side.procedure.name.text) != "top":
            hint = "only `top` may sit inside a procedure, and only `choose` around one"
            message = f"`{inner}` cannot sit inside `{call.name.text}`"
            raise EvalspecError(message, side.procedure.span, hint)
        call = side.procedure

    inside = Inside.around(algebra.right_side(whole), use.outside.terms, keeps_margins)
    for special in inside.side.specials:
        if use.name in ("ridge", "lasso", "enet"):
            message = f"`{use.name}` cannot work beside `{special.label}`"
            raise EvalspecError(message, use.call.span, "a search such as `forward` can")
        if special.label not in (each.label for each in use.outside.specials):
            message = f"`{use.name}` cannot choose whether to keep `{special.label}`"
            hint = f"write it outside, as in `{use.name}(…) + {special.label}`"
            raise EvalspecError(message, use.call.span, hint)
    for terms, k in reversed(layers):
        inside = inside.with_terms(terms)
        if k is not None:
            inside = inside.screened(_size(k, inside.count, "top", least=1))
    if not inside.count:
        hint = "give it terms that are not also outside it, where they are always kept"
        raise use.refuse("terms", "has no terms to work on", hint)
    return inside


def _substituted(node: Node, old: Node, new: Node) -> Node:
    if node is old:
        return new
    if not isinstance(node, nodes.Chain | nodes.Unary):
        return node
    return replace(node, parts=tuple(_substituted(part, old, new) for part in node.parts))


def _size(node: Node, count: int, name: str, least: int) -> int:
    k = whole_number(node, f"the number of terms that `{name}` keeps", least)
    if k > count:
        message = f"`{name}` cannot keep {counted(k, 'term')}: it has {count:,} to choose among"
        raise EvalspecError(message, node.span, f"ask for at most {count:,}")
    return k


def _top(use: _Use) -> Recipe:
    return SearchRecipe(_inside(use, keeps_margins=True), use.call, "top", None, "aic", set())


def _search(use: _Use) -> Recipe:
    given, inside = use.given, _inside(use, keeps_margins=True)
    k = _size(given["k"], inside.count, use.name, least=0) if "k" in given else None
    by = "bic" if use.name == "best_subset" else "aic"
    if "by" in given:
        if written(given["by"]).startswith(("cv", "loo", "holdout")):
            hint = f"write `choose({use.name}(…, 1..k), by = cv)`".replace("stepwise", "forward")
            raise use.refuse("by", "compares its steps by `aic` or `bic`", hint)
        by = choice(given["by"], ("aic", "bic"), f"criterion of `{use.name}`")
    if use.name == "best_subset":
        if k is not None and "by" in given:
            raise use.refuse(
                "by", "needs no criterion, since its size is given", "keep one of them"
            )
        if k is None or comb(inside.count, k) > limits.SUBSETS:
            limits.SUBSET_TERMS.check(inside.count, use.call.span)
    return SearchRecipe(
        inside, use.call, cast(Method, use.name), k, cast(StopRule, by), use.rivals(k)
    )


def _shrinkage(use: _Use) -> Recipe:
    given, mix = use.given, {"ridge": 0.0, "lasso": 1.0, "enet": _DEFAULT_MIX}[use.name]
    if "mix" in given and not 0 <= (mix := number(given["mix"], "`mix`")) <= 1:
        message = f"needs a `mix` from 0 to 1, not {written(given['mix'])}"
        raise use.refuse("mix", message, "0 is ridge, and 1 the lasso")
    penalty = number(given["penalty"], "the penalty") if "penalty" in given else None
    if penalty is not None and not 0 <= penalty < float("inf"):
        message = f"needs a penalty of 0 or more, not {written(given['penalty'])}"
        raise use.refuse("penalty", message, "leave it out to have it tuned")
    if penalty is not None and "rule" in given:
        raise use.refuse("rule", "needs no rule, since its penalty is given", "keep one of them")
    one_se = "rule" in given and choice(given["rule"], ("min", "one_se"), "rule") == "one_se"
    inside = _inside(use, keeps_margins=False)
    return ShrinkageRecipe(inside, use.call, mix, penalty, one_se, use.rivals(penalty))


def _options(use: _Use) -> list[Node]:
    """The whole right-hand side of each candidate in its brackets."""
    context, candidates = use.context, use.given["candidates"]

    def spend(count: int) -> None:
        """The statement's totals, since one `choose` may stand in every candidate of another."""
        nodes_made = count * count_nodes(candidates)
        for limit, more in ((limits.CANDIDATES, count), (limits.NODES, nodes_made)):
            context.shared[limit] = context.shared.get(limit, 0) + more
            limit.check(context.shared[limit], candidates.span)

    spend(count_variants(candidates))
    options: list[Node] = []
    choices = _substituted(context.whole, use.call, candidates)
    pruned = Pruner(choices, holders_among(context.algebra.procedures))
    for variant in variants(candidates):
        whole = pruned(_substituted(context.whole, use.call, variant))
        options += (found := [each.terms for each in with_term_sets(whole, context.algebra)])
        if len(found) > 1:
            spend(len(found) - 1)
    return options


def _average(use: _Use) -> Recipe:
    by = (
        choice(use.given["by"], PENALTIES, "criterion of `average`")
        if "by" in use.given
        else "aicc"
    )
    options = {written(each): each for each in _options(use)}  # One listed twice weighs no more.
    recipes = tuple(map(use.context.recipe, options.values()))
    return AverageRecipe(recipes, tuple(options), by, use.call.span)


def _choose(use: _Use) -> Recipe:
    options = tuple(map(use.context.recipe, _options(use)))
    return ChooseRecipe(options, use.outside, use.given.get("by") or bare_cv(use.call))


PROCEDURES = {
    "top": ProcedureKind("the k terms most correlated with the response", _top, ("terms", "k")),
    "forward": ProcedureKind(
        "adds terms while AIC or BIC falls, or up to k", _search, optional=("k",), named=("by",)
    ),
    "backward": ProcedureKind(
        "drops terms while AIC or BIC falls, or down to k", _search, optional=("k",), named=("by",)
    ),
    "stepwise": ProcedureKind(
        "starts with all terms, and drops or adds while AIC or BIC falls", _search, named=("by",)
    ),
    "best_subset": ProcedureKind(
        "the exact best k terms; without k, the size is chosen by BIC or AIC",
        _search,
        optional=("k",),
        named=("by",),
    ),
    "ridge": ProcedureKind(
        "shrinks the coefficients, by a given or a tuned penalty",
        _shrinkage,
        optional=("penalty",),
        named=("rule",),
    ),
    "lasso": ProcedureKind(
        "shrinks the coefficients, some of them to zero",
        _shrinkage,
        optional=("penalty",),
        named=("rule",),
    ),
    "enet": ProcedureKind(
        "the elastic net, a `mix` of the lasso and ridge",
        _shrinkage,
        optional=("penalty", "mix"),
        named=("rule",),
    ),
    "choose": ProcedureKind(
        "the winner among candidates; scored by `cv`, this is nested cross-validation",
        _choose,
        ("candidates",),
        named=("by",),
    ),
    "average": ProcedureKind(
        "the candidates' predictions, averaged by Akaike weights: `by = aicc`, `aic` or `bic`",
        _average,
        ("candidates",),
        named=("by",),
    ),
}
