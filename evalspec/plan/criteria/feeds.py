"""What forecasts need of a statement's table: the columns behind its lags, and the past."""

from collections.abc import Sequence

from evalspec.errors import EvalspecError, listed
from evalspec.expressions import tree
from evalspec.learners.forecasting.feeding import Feed, least_lag
from evalspec.learners.forecasting.history import History
from evalspec.plan.candidates import Candidates
from evalspec.plan.formulas.series import fed_by
from evalspec.plan.memory import check_room
from evalspec.plan.rows.timeline import Ingredient, Timeline, has_series, ingredients, need_series


def bind_feed(candidates: Candidates, horizon: int) -> Feed | None:
    """None where no lag of the response is shorter than the horizon."""
    response = _response(candidates, horizon)
    if least_lag(candidates.predictors, {response.key}) >= horizon:
        return None
    need_series(candidates.frame.view, "a lag that takes forecasts", None)
    return feed_on(timeline_of(candidates), candidates, horizon)


def timeline_of(candidates: Candidates, beyond: int = 0) -> Timeline:
    return Timeline.of(candidates.frame.view, candidates.frame.series, beyond)


def feed_on(timeline: Timeline, candidates: Candidates, horizon: int) -> Feed:
    response, levels = _response(candidates, horizon), candidates.entries[0].response.levels
    transform = fed_by(candidates.scale.value, candidates.frame, bool(levels))[1]
    made_from = ingredients(tree.inputs_of(candidates.predictors), timeline.view, response)
    shape = len(timeline.clock.names), timeline.length
    check_room(
        shape[0] * shape[1] * (len(made_from) + 1),  # The response's history is one more.
        candidates,
        lambda: f"{shape[0]:,} series × {shape[1]:,} times of {names_of(made_from)}",
        "use fewer series or predictors, or a coarser time",
    )
    columns = {each.value.key: timeline.column(each.value) for each in made_from}
    return Feed(columns, response, transform, levels.seen.values if levels else None)


def taken_as_known(candidates: Candidates, horizon: int) -> list[Ingredient]:
    """The columns whose values after the origin a forecast uses, apart from the time."""
    view, response = candidates.frame.view, _response(candidates, horizon)
    declared = (view.structure.time, view.structure.group)
    own = {response.key, *(each.value.key for each in declared if each)}
    made_from = ingredients(tree.inputs_of(candidates.predictors), view, response)
    return [each for each in made_from if each.lag < horizon and each.value.key not in own]


def names_of(columns: Sequence[Ingredient]) -> str:
    names = list(dict.fromkeys(name for each in columns for name in each.names))
    return listed(names) if names else ""


def bind_history(candidates: Candidates) -> History | None:
    view = candidates.frame.view
    if not has_series(view):
        return None
    timeline = timeline_of(candidates)
    values = timeline.values(view.value(candidates.scale.value).values, candidates.setting.kept)
    return History(values, timeline.clock.calendar.period)


def _response(candidates: Candidates, horizon: int) -> tree.Expr:
    """What is fed. Refuses a lag of a part of it, which would tell of what is to come."""
    has_classes = bool(candidates.entries[0].response.levels)
    response = fed_by(candidates.scale.value, candidates.frame, has_classes)[0]
    is_fed = least_lag(candidates.predictors, {response.key}) < horizon
    for family in (entry.response.target.family for entry in candidates.entries if is_fed):
        if family.quantile not in (None, 0.5):
            message = f"a lag cannot take a forecast of `{family.label}` for the value itself"
            raise EvalspecError(message, hint=f"use lags of {horizon} or more")
    structure = candidates.frame.view.structure
    known = {each.value.key for each in (structure.time, structure.group) if each}
    parts = () if response.draws else tree.nodes_in(response.parts)
    for part in (each for each in parts if isinstance(each, tree.Source) and each.key not in known):
        if least_lag(candidates.predictors, {part.key}, response.key) < horizon:
            label = candidates.scale.label
            message = (
                f"a lag of `{part.name}` reaches past the origin, and a forecast of `{label}` "
                "does not give its value"
            )
            way = f"lag the response itself, as in `lag({label})`"
            if label.startswith("cbind("):
                way = (
                    "model the share, as in `share ~ lag(share) as binomial with weights = trials`"
                )
            raise EvalspecError(message, hint=f"{way}, or use lags of {horizon} or more")
    return response
