"""Spares a comparison work on matrices: rivals share one."""

from collections.abc import Sequence
from dataclasses import replace

from evalspec.design.terms import union
from evalspec.design.widths import Widths
from evalspec.learners.learner import Learner
from evalspec.learners.linear.model import Model

_ALWAYS_WORTH_IT = 64  # Columns. A wider pool must not be much wider than its widest member.
_COLUMNS_PER_FIT = 15  # To build so many takes about as long as a fit in which they stay sparse.


def pooled(learners: Sequence[Learner]) -> list[Learner]:
    """The same learners, giving the same fits."""
    models = [each for each in learners if isinstance(each, Model) and _can_pool(each)]
    models = [each for each in models if each.unbuilt <= _COLUMNS_PER_FIT * len(models)]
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
    may_build = not model.unbuilt or (model.is_by_moments and model.is_buildable)
    return is_tidy and design.is_shared and not design.frozen and may_build
