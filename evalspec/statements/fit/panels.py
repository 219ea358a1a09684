"""The bias of a panel model that holds both a lag of its response and an effect for each group."""

from collections.abc import Iterable

from evalspec.expressions import tree
from evalspec.plan.candidates import Candidates
from evalspec.results.common import Note


def dynamic_panel_notes(candidates: Candidates) -> list[Note]:
    """A group's effect is learned from its errors, and the lagged response holds the same ones."""
    entry, group = candidates.entries[0], candidates.setting.structure.group
    categories = {each.value.key for each in entry.recipe.factors if each.form == "category"}
    if group is None or group.value.key not in categories:
        return []
    lags = [each for each in tree.nodes_in(candidates.predictors) if isinstance(each, tree.Lag)]
    if _columns(lags).isdisjoint(_columns([entry.response.factor.value])):
        return []
    message = (
        f"A lag of the response stands beside an effect for each `{group.label}`, which biases its "
        "coefficient and those of related terms (Nickell 1981). The bias shrinks with more times "
        "to a group, not with more groups, and the intervals do not allow for it."
    )
    return [Note("dynamic-panel", message)]


def _columns(exprs: Iterable[tree.Expr]) -> set[str]:
    def is_column(expr: tree.Expr) -> bool:
        return isinstance(expr, tree.Source | tree.Defined)

    return {each.key for each in tree.nodes_in(exprs, stop_at=is_column) if is_column(each)}
