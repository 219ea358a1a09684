"""Candidates on every row that each can use, so that one's long lag shortens no other's history."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from evalspec.criteria.criterion import Criterion
from evalspec.criteria.forecasts import OwnRows, RollingOrigins
from evalspec.learners.forecasting.origins import has_running_moments
from evalspec.learners.learner import Learner
from evalspec.plan.binding import bind_candidates, make_learner
from evalspec.plan.candidates import Candidates, Entry
from evalspec.plan.names.datasets import View
from evalspec.results.common import Note
from evalspec.syntax import nodes


def alone(candidates: Candidates, entries: Sequence[Entry]) -> Candidates:
    """These candidates as they would be with no rivals."""
    if len(candidates.entries) == len(entries):
        return candidates
    setting = candidates.setting
    binder = replace(setting.binder, remarks=setting.binder.remarks.copy())
    if (
        isinstance(response := entries[0].node.parts[0], nodes.Call)
        and response.name.text == "cbind"
    ):
        structure = replace(setting.structure, weights=None)  # They are its trials.
        setting = replace(setting, view=View(setting.dataset, structure, setting.view.per))
    formulas = list(dict.fromkeys(each.node for each in entries))
    bound = bind_candidates(formulas, replace(setting, binder=binder), candidates.catalog)
    # A formula comes back once for each family of the statement.
    found = {(each.formula, each.response.outcome.family): each for each in bound.entries}
    own = (
        replace(found[each.formula, each.response.outcome.family], label=each.label)
        for each in entries
    )
    return replace(bound, entries=tuple(own))


def with_own_rows(
    criteria: Sequence[Criterion],
    candidates: Candidates,
    learners: Sequence[Learner],
    wrapped: Callable[[Learner, Entry], Learner],
) -> list[Criterion]:
    """Rolling origins train each candidate on its own rows, and test the rows that all have.

    `wrapped` does to a new learner whatever the statement has done to `learners`.
    """
    if not any(isinstance(each, RollingOrigins) for each in criteria):
        return list(criteria)
    own_rows = {}
    for members in _with_more_rows(candidates):
        entries = [candidates.entries[each] for each in members]
        own = alone(candidates, entries)
        for index, shared, entry in zip(members, entries, own.entries, strict=True):
            if entry.response.target.classes == shared.response.target.classes:
                learner = _on_scale_of(candidates, shared, entry, own)
                own_rows[learners[index]] = OwnRows(wrapped(learner, entry), own.everything)
    if own_rows:
        message = (
            "With a `horizon`, each candidate is trained on every row that it can use. The rows "
            "left out are left out only of the tests, and of any other criterion."
        )
        candidates.setting.binder.remarks.add(Note("own-rows", message))
    are_running = all(map(has_running_moments, learners))
    return [
        replace(each, own_rows=own_rows, has_running_moments=are_running)
        if isinstance(each, RollingOrigins)
        else each
        for each in criteria
    ]


def _on_scale_of(candidates: Candidates, shared: Entry, entry: Entry, own: Candidates) -> Learner:
    """Its learner, predicting the column that all the candidates are scored against."""
    if transform := shared.response.target.transform:
        observed = own.frame.column(candidates.scale.value).values
        target = replace(entry.response.target, observed=observed, transform=transform)
        entry = replace(entry, response=replace(entry.response, target=target))
        own = replace(own, scale=candidates.scale)
    return make_learner(entry, own)


def _with_more_rows(candidates: Candidates) -> list[list[int]]:
    """Sets of candidates that lack the same rows, and fewer than the statement does."""
    view, kept = candidates.frame.view, candidates.setting.kept
    gaps = {each.key: np.isnan(view.value(each).values[kept]) for each in candidates.predictors}
    gaps = {key: each for key, each in gaps.items() if each.any()}
    none = np.zeros(len(view.dataset.positions[kept]), dtype=bool)

    def lacking(keys: set[str]) -> bytes:
        return np.packbits(np.any([none, *(gaps[key] for key in keys)], axis=0)).tobytes()

    sets = defaultdict(list)
    for index, entry in enumerate(candidates.entries):
        sets[lacking({f.value.key for f in entry.recipe.factors} & gaps.keys())].append(index)
    sets.pop(lacking(set(gaps)), None)
    return list(sets.values())
