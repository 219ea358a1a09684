"""Lets rival models share one matrix, and so one set of moments for each fold."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np

from evalspec.design.terms import Factor, Term, union
from evalspec.expressions.evaluate import Values
from evalspec.learners.learner import Learner
from evalspec.learners.model import Model

_ALWAYS_WORTH_IT = 64  # Columns. A wider pool must not be much wider than its widest member.


def pooled(learners: Sequence[Learner]) -> list[Learner]:
    """The same learners, giving the same fits."""
    models = [each for each in learners if isinstance(each, Model) and _can_pool(each)]
    if len(models) < 2:
        return list(learners)
    first = models[0].design
    offsets = [offset.key for offset in first.offsets]
    models = [each for each in models if [o.key for o in each.design.offsets] == offsets]
    terms = union([each.design.terms for each in models])
    widths = Widths(first.inputs)
    widest = max(widths.of(each.design.terms) for each in models)
    if widths.of(terms) > min(max(_ALWAYS_WORTH_IT, 2 * widest), len(models[0].target.y) / 2):
        return list(learners)
    pool, members = replace(first, terms=terms), set(models)
    return [replace(each, pool=pool) if each in members else each for each in learners]


def _can_pool(model: Model) -> bool:
    """With all its margins, a term is coded the same in any design that holds it."""
    design = model.design
    families = {factor.family for factor in design.factors}
    is_tidy = design.has_all_margins and len(families) == len(design.factors)
    return is_tidy and design.is_shared and not design.frozen


class Widths:
    """How many columns terms will have, without building them."""

    def __init__(self, inputs: Values) -> None:
        self._inputs = inputs
        self._levels: dict[str, int] = {}

    def of(self, terms: Sequence[Term]) -> int:
        keys = {term.key for term in (*terms, Term(()))}
        return 1 + sum(
            prod(self._factor(f, term.key - {f.key} in keys) for f in term.factors)
            for term in terms
        )

    def _factor(self, factor: Factor, has_margin: bool) -> int:
        return (
            self._count_levels(factor) - has_margin if factor.form == "category" else factor.width
        )

    def _count_levels(self, factor: Factor) -> int:
        value = factor.value
        while value.key not in self._inputs and value.parts and value.kind != "boolean":
            value = value.parts[0]  # A learned category has about the levels of what it is made of.
        if value.key not in self._levels:
            column = self._inputs.get(value.key)
            self._levels[value.key] = len(np.unique(column.values)) if column else 2
        return self._levels[value.key]
