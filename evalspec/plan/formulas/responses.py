"""A response and its family: the default, the checks, and the scale that rivals share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evalspec.arrays import Bools, Floats
from evalspec.design.levels import Levels
from evalspec.design.terms import Factor
from evalspec.errors import EvalspecError, Span, counted, listed
from evalspec.expressions import tree
from evalspec.families.table import FAMILIES
from evalspec.learners.family import AnyTarget, Family, Target
from evalspec.learners.transform import Transform
from evalspec.plan.formulas.arguments import read_arguments, signature
from evalspec.plan.formulas.routes import route
from evalspec.plan.rows.frame import ModelFrame
from evalspec.results.common import Outcome
from evalspec.syntax.arguments import as_call, look_up, match_arguments
from evalspec.syntax.nodes import Node

FAMILY_NAMES = FAMILIES | {"logistic": FAMILIES["binomial"]}
_MOST_CLASSES = 100
_RANGES: dict[str, tuple[str, Callable[[Floats], Bools], str]] = {
    "positive": ("positive numbers", lambda y: y > 0, "`as gaussian`"),
    "count": (
        "whole numbers from 0",
        lambda y: (y >= 0) & (y % 1 == 0),
        "`as gamma` or `as gaussian`",
    ),
    "binary": (
        "two classes, or shares from 0 to 1",
        lambda y: (y >= 0) & (y <= 1),
        "`as multinomial`",
    ),
}


@dataclass(frozen=True)
class Response:
    factor: Factor
    target: AnyTarget
    outcome: Outcome
    levels: Levels | None  # Of a response of classes.
    failure: str | None = None


def bind_family(node: Node) -> Family:
    call = as_call(node, "family")
    family = look_up(call.name, FAMILY_NAMES, "family")
    given = match_arguments(call, *signature(family.arguments))
    return family.given(**read_arguments(given, family.arguments, family.name))


def bind_response(
    factor: Factor, family: Family | None, frame: ModelFrame, span: Span, are_shares: bool = False
) -> Response:
    """With `are_shares`, it holds no classes even if it is always 0 or 1."""
    column, label = frame.column(factor.value), factor.label
    y = column.values
    if factor.form == "survival" or (family and family.response == "survival"):
        return _of_survival(factor, family, y, span)
    if factor.form not in ("number", "category"):
        raise EvalspecError(f"`{label}` cannot be a response", span, "a response is one column")
    if (broken := np.isinf(y)).any():
        family = family or FAMILIES["gaussian"]
        failure = f"`{label}` is not a finite number in {frame.locate(int(broken.argmax()))}"
        return Response(factor, Target(family, y, y), _outcome(label, family), None, failure)
    if (low := y.min()) == (high := y.max()):
        message = f"the response `{label}` is constant: it is {column.spell(low)} in all"
        raise EvalspecError(
            f"{message} {counted(len(y), 'row')} used", span, "there is nothing to predict"
        )

    is_pair = not are_shares and bool(((y == low) | (y == high)).all())
    if family is None:
        has_classes = factor.form == "category" or (is_pair and (low, high) == (0, 1))
        family = FAMILIES[
            "gaussian" if not has_classes else "binomial" if is_pair else "multinomial"
        ]
    if family.response == "classes" or (family.response == "binary" and is_pair):
        return _of_classes(factor, family, frame, span)
    if factor.form == "category" and column.kind != "boolean":
        count = len(np.unique(y))
        message = f"`{family.name}` cannot model `{label}`, which has {count:,} classes"
        way = 'or pick one class, as in `(y == "a") ~ …`'
        raise EvalspecError(message, span, f"write `as multinomial`, {way}")
    _check_range(label, family, y, frame, span)
    return Response(factor, Target(family, y, y), _outcome(label, family), None)


def _check_range(label: str, family: Family, y: Floats, frame: ModelFrame, span: Span) -> None:
    if family.response not in _RANGES:
        return
    needs, accepts, other = _RANGES[family.response]
    if (wrong := ~accepts(y)).any():
        row = int(wrong.argmax())
        message = (
            f"`{family.name}` needs {needs}, but `{label}` is {y[row]:g} in {frame.locate(row)}"
        )
        raise EvalspecError(message, span, f"try {other}")
    if family.response == "binary" and frame.rows.weights is None:
        message = f"`{label}` holds shares, and `binomial` needs to know of how many trials"
        raise EvalspecError(
            message, span, "write `cbind(successes, failures)`, or add `with weights = trials`"
        )


def _of_survival(factor: Factor, family: Family | None, y: Floats, span: Span) -> Response:
    family, label = family or FAMILIES["cox"], factor.label
    if factor.form != "survival":
        message = f"`{family.name}` needs to know which of the times in `{label}` end in an event"
        raise EvalspecError(message, span, f"write `Surv({label}, event) ~ …`")
    if family.response != "survival":
        message = f"`{family.name}` cannot model `{label}`, whose times may be censored"
        raise EvalspecError(message, span, "leave `as` out, for Cox regression")
    if np.signbit(y).all():
        message = f"`{label}` is censored in all {counted(len(y), 'row')} used"
        raise EvalspecError(message, span, "without an event there is nothing to predict")
    outcome = replace(_outcome(label, family), is_censored=True)
    return Response(factor, Target(family, y, y), outcome, None)


def _check_order(factor: Factor, family: Family, span: Span) -> None:
    if factor.reference is not None:
        message = f"`{family.name}` has no reference class"
        raise EvalspecError(message, span, "remove `ref`; `levels = […]` gives the order")
    if factor.value.kind == "text" and tree.declared_levels(factor.value) is None:
        message = f"`{family.name}` needs an order, and the text of `{factor.label}` has none"
        hint = (
            f'give it from the lowest up, as in `factor({factor.label}, levels = ["low", "high"])`'
        )
        raise EvalspecError(message, span, hint)


def _of_classes(factor: Factor, family: Family, frame: ModelFrame, span: Span) -> Response:
    if family.is_ordered:
        _check_order(factor, family, span)
    column = frame.column(factor.value)
    levels = Levels.learn(column, np.ones(len(frame.rows)), factor.reference)
    names = tuple(map(column.spell, levels.seen.values))
    if len(names) > _MOST_CLASSES:
        message = f"`{factor.label}` has {len(names):,} classes, and the limit is {_MOST_CLASSES}"
        raise EvalspecError(message, span, "join classes with `ifelse`, or model a number")
    codes = levels.codes(column)
    lone = [f"`{names[each]}`" for each in np.flatnonzero(np.bincount(codes) == 1)]
    if lone and not family.is_ordered:
        message = f"`{factor.label}` has only one row of the class {listed(lone)}"
        hint = "leave it out with `where`, or join it to another class with `ifelse`"
        raise EvalspecError(message, span, hint)
    family, y = family.with_classes(len(names)), codes.astype(float)
    outcome = _outcome(factor.label, family, names)
    return Response(factor, Target(family, y, y, names), outcome, levels)


def _outcome(label: str, family: Family, classes: tuple[str, ...] = ()) -> Outcome:
    scale = family.coefficient_scale(classes)
    return Outcome(label, family.label, family.in_words, classes, scale, ratio=family.ratio)


def on_one_scale(
    responses: Sequence[Response], frame: ModelFrame, span: Span
) -> tuple[Factor, list[Response]]:
    """The column that all predictions are scored against, and the responses that lead to it."""
    if len({each.factor.value.key for each in responses}) == 1:
        if len({each.target.y.tobytes() for each in responses}) > 1:
            message = "these families read the response differently, some as classes and some not"
            raise EvalspecError(message, span, "make it 0 or 1, as in `(y == 2) ~ …`")
        return responses[0].factor, list(responses)
    routes = [route(each.factor.value) for each in responses]
    bases = {base.key for base, _ in routes}
    observed = frame.column(routes[0][0]).values
    transforms = [Transform(steps) for _, steps in routes]
    with np.errstate(all="ignore"):
        is_sound = all(
            each.failure or (transform.is_monotone(observed) and each.target.predicted == "numbers")
            for each, transform in zip(responses, transforms, strict=True)
        )
    if len(bases) > 1 or not is_sound:
        labels = listed(list(dict.fromkeys(f"`{each.factor.label}`" for each in responses)))
        raise EvalspecError(
            f"the responses {labels} cannot be compared, since they are not monotone functions "
            "of one column of numbers",
            span,
            "give each response a statement of its own",
        )
    for each in responses:
        low, high = each.target.y[[observed.argmin(), observed.argmax()]]
        if low > high and each.target.family.quantile not in (None, 0.5):
            message = f"`{each.factor.label}` turns the order round, and with it the quantile"
            raise EvalspecError(message, span, "put a minus sign before it")
    moved = [
        replace(
            each, target=replace(each.target, observed=observed, transform=to if to.steps else None)
        )
        for each, to in zip(responses, transforms, strict=True)
    ]
    base = routes[0][0]
    label = base.name if isinstance(base, tree.Source | tree.Defined) else "the response"
    return Factor(label, base), moved
