"""The plan of `effects`: which predictors, and over which rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evalspec.arrays import Ints, mask_of
from evalspec.design.terms import Factor
from evalspec.errors import EvalspecError, listed, suggest
from evalspec.expressions import tree
from evalspec.expressions.tree import Expr
from evalspec.plan.names.binder import Binder
from evalspec.plan.rows.setting import rows_kept
from evalspec.results.common import Note
from evalspec.statements.kind import Above
from evalspec.statements.marginal.predictors import Predictor, as_predictor, beneath, predictors_of
from evalspec.statements.marginal.question import Question
from evalspec.syntax import nodes
from evalspec.syntax.nodes import Node
from evalspec.syntax.writing import written


class Asked(NamedTuple):
    """A predictor that the statement names."""

    node: Node
    value: Expr


@dataclass(frozen=True)
class EffectsPlan:
    question: Question
    asked: tuple[Asked, ...]  # Empty for every predictor.
    among: Ints | None  # The model's rows that `where` and `per` keep, where that is not all.
    notes: tuple[Note, ...]

    def describe(self) -> list[str]:
        names = listed([written(each.node) for each in self.asked]) or "every predictor"
        return [f"{names}, in the model above"]


def plan_effects(statement: nodes.Analysis, above: Above) -> EffectsPlan:
    question = Question.of(statement, above)
    candidates, catalog = question.candidates, above.catalog
    own = candidates.setting.dataset
    binder = Binder(own, catalog.statistics)
    factors = [factor for entry in candidates.entries for factor in entry.recipe.factors]
    asked = tuple(_asked(node, binder, factors) for node in statement.parts)
    # A `let` below the model may make the column of a `where` or a `per`.
    if catalog.last is not None and catalog.last.positions is own.positions:
        binder = Binder(catalog.last, catalog.statistics, binder.remarks)
    frame = candidates.frame
    kept = mask_of(rows_kept(statement, binder, frame.view), len(own))[frame.order]
    if not kept.any():
        message = "none of the rows that the model used is left to average over"
        raise EvalspecError(message, statement.span, "loosen the condition")
    among = None if kept.all() else np.flatnonzero(kept)
    return EffectsPlan(question, asked, among, binder.remarks.notes)


def _asked(node: Node, binder: Binder, factors: Sequence[Factor]) -> Asked:
    if isinstance(node, nodes.Text):
        node = nodes.Name(node.value, span=node.span)
    known = [each.name for each in predictors_of(factors)]
    if isinstance(node, nodes.Chain) and node.operators[0] in "+*:":
        hint = "separate them with commas; for an interaction, write `effects x per group`"
        raise EvalspecError(f"`{written(node)}` is not one predictor", node.span, hint)
    if isinstance(node, nodes.Call) and node.name.text not in ("lag", "cut"):
        raise _not_a_column(node, known)
    value = binder.bind(node)
    if not isinstance(value, tree.Source | tree.Defined | tree.Lag) and value.kind == "number":
        raise _not_a_column(node, known)
    if value.key not in beneath(factor.value for factor in factors):
        hint = suggest(written(node), known, "it has") if known else "it has none"
        raise EvalspecError(f"`{written(node)}` is no predictor of the model", node.span, hint)
    return Asked(node, value)


def _not_a_column(node: Node, known: Sequence[str]) -> EvalspecError:
    hint = f"name the column itself: {listed([f'`{each}`' for each in known], 8, 'or')}"
    return EvalspecError(f"`effects` takes columns, not `{written(node)}`", node.span, hint)


def predictors_for(asked: Asked, factors: Sequence[Factor]) -> list[Predictor]:
    """Itself, or the categories through which alone it enters; none where the model lacks it."""
    key, every = asked.value.key, predictors_of(factors)
    if same := [each for each in every if each.value.key == key]:
        return same
    if key not in beneath(factor.value for factor in factors):
        return []
    above = [each for each in every if key in beneath([each.value])]
    if above and all(each.is_category for each in above):
        return above
    if isinstance(asked.value, tree.Source | tree.Defined | tree.Lag):
        return [as_predictor(asked.value, factors)]
    return [Predictor(written(asked.node), asked.value, True)]
