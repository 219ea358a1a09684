"""Reads a response such as `log(price + 1)` as steps that can be undone."""

import numpy as np

from evalspec.expressions import tree
from evalspec.expressions.tree import Expr
from evalspec.learners.transform import Step

_LOGS = {"log": 1.0, "log2": np.log(2), "log10": np.log(10)}
_SIMPLE = {
    "log1p": [Step("add", 1), Step("log")],
    "exp": [Step("exp")],
    "logit": [Step("power", -1), Step("add", -1), Step("log"), Step("multiply", -1)],
    "plogis": [Step("multiply", -1), Step("exp"), Step("add", 1), Step("power", -1)],
    "sqrt": [Step("power", 0.5)],
    "negative": [Step("multiply", -1)],
}


def route(expr: Expr) -> tuple[Expr, tuple[Step, ...]]:
    """The column that an expression transforms, and the steps from it."""
    found = _last_steps(expr)
    if found is None:
        return expr, ()
    base, steps = route(found[0])
    # A `let` that is no function of one column, such as a simulated one, is a column itself.
    if isinstance(expr, tree.Defined) and not isinstance(base, tree.Source | tree.Defined):
        return expr, ()
    return base, (*steps, *found[1])


def _last_steps(expr: Expr) -> tuple[Expr, list[Step]] | None:
    varying = [
        index for index, part in enumerate(expr.parts) if not isinstance(part, tree.Constant)
    ]
    if len(varying) != 1:
        return None
    inner = expr.parts[varying[0]]
    constants = [
        float(p.value) if isinstance(p, tree.Constant) and p.kind != "text" else np.nan
        for p in expr.parts
    ]
    match expr:
        case tree.Defined():
            return inner, []
        case tree.Apply(name) if name in _LOGS and varying == [0]:
            base = np.log(constants[1]) if len(constants) > 1 else _LOGS[name]
            return inner, [Step("log"), Step("multiply", 1 / base)]
        case tree.Apply(name) if name in _SIMPLE:
            return inner, _SIMPLE[name]
        case tree.Operation(operators) if operators[0] in "+-*/^":
            return inner, _arithmetic(operators, constants, varying[0])
    return None


def _arithmetic(operators: tuple[str, ...], constants: list[float], place: int) -> list[Step]:
    """The steps of a chain in which only the part at `place` varies."""
    if operators == ("^",):
        if place == 0:
            return [Step("power", constants[1])]
        return [Step("multiply", np.log(constants[0])), Step("exp")]
    is_sum = operators[0] in "+-"
    steps: list[Step] = []
    for index, symbol in enumerate(("+" if is_sum else "*", *operators)):
        value = np.float64(constants[index])
        if index == place and symbol in "-/":
            steps.insert(0, Step("multiply", -1) if is_sum else Step("power", -1))
        elif index != place:
            inverted = -value if is_sum else 1 / value
            steps.append(
                Step("add" if is_sum else "multiply", inverted if symbol in "-/" else value)
            )
    return steps
