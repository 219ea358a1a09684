"""Spares a comparison work on matrices: rivals share one, and a vast category needs none."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from evalspec.design.encoding import Design
from evalspec.design.terms import Term, union
from evalspec.design.widths import Widths
from evalspec.learners.learner import Learner
from evalspec.learners.linear.absorbing import Absorbing
from evalspec.learners.linear.model import Model

_MANY_LEVELS = 64  # With fewer, a category's columns are as quick to build as to absorb.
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


def absorbing(learner: Learner) -> Learner:
    """The same scores, without the columns of a least-squares model's largest category."""
    if not isinstance(learner, Model) or not learner.target.family.is_least_squares:
        return learner
    if not any(term.width is None for term in learner.design.terms):
        return learner
    design, widths = learner.design, Widths(learner.design.inputs)
    levels = {term: widths.of([term]) for term in _lone_categories(design)}
    largest = max(levels, key=levels.__getitem__, default=None)
    if largest is None or levels[largest] < _MANY_LEVELS or not design.intercept:
        return learner
    return Absorbing(learner, largest, learner.target)


def _lone_categories(design: Design) -> Iterator[Term]:
    uses = Counter(factor.key for term in design.terms for factor in term.factors)
    for term in design.terms:
        factor = term.factors[0]
        is_lone = factor.form == "category" and len(term.factors) == uses[factor.key] == 1
        column = design.inputs.get(factor.value.key) if is_lone else None
        if column is not None and np.isfinite(column.values).all():
            yield term


def _can_pool(model: Model) -> bool:
    """With all its margins, a term is coded the same in any design that holds it."""
    design = model.design
    families = {factor.family for factor in design.factors}
    is_tidy = design.has_all_margins and len(families) == len(design.factors)
    return is_tidy and design.is_shared and not design.frozen
