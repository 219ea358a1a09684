"""The functions and operators of one row's values, and the distributions to draw from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any, Literal

import numpy as np

from evalspec.arrays import Bools, Floats
from evalspec.column import Kind


@dataclass(frozen=True)
class Function:
    description: str
    compute: Callable[..., Any]
    parameters: tuple[str, ...] = ("x",)
    optional: tuple[str, ...] = ()
    takes: Kind | Literal["any"] = "number"
    gives: Kind = "number"
    # Most functions are missing where an argument is. The others see to that themselves.
    sees_missing: bool = False
    repeats: bool = False  # Whether it takes any number of further arguments.


def _round(x: Floats, digits: Floats | float = 0.0) -> Floats:
    """As in R: the nearer of the two neighbours as they are stored, so 0.15 gives 0.1."""
    factor = 10.0 ** np.clip(np.round(digits), -308, 308)
    steps = np.floor(x * factor)
    below, above = steps / factor, np.ceil(x * factor) / factor
    goes_down = (x - below < above - x) | ((x - below == above - x) & (steps % 2 == 0))
    return np.where(np.abs(steps) < 2.0**52, np.where(goes_down, below, above), x) + 0.0


def _ifelse(condition: Floats, yes: Floats, no: Floats) -> Floats:
    return np.where(condition == 1, yes, np.where(condition == 0, no, condition))


def _logic(decisive: float) -> Callable[[Floats, Floats], Floats]:
    """As in R, `false and missing` is false, and `true or missing` is true."""

    def combine(left: Floats, right: Floats) -> Floats:
        decided = (left == decisive) | (right == decisive)
        return np.where(decided, decisive, np.maximum(left, right))

    return combine


def _months(days: Floats) -> Floats:
    """Months since January 1970."""
    whole_days = np.floor(np.nan_to_num(days)).astype(np.int64)
    return whole_days.astype("datetime64[D]").astype("datetime64[M]").astype(np.float64)


FUNCTIONS = {
    "log": Function(
        "the natural logarithm; `log(x, base)` is that to another base",
        lambda x, base=np.e: np.log(x) / np.log(base),
        optional=("base",),
    ),
    "log2": Function("the logarithm to base 2", np.log2),
    "log10": Function("the logarithm to base 10", np.log10),
    "log1p": Function("log(1 + x)", np.log1p),
    "exp": Function("the exponential", np.exp),
    "sqrt": Function("the square root", np.sqrt),
    "logit": Function("the log odds of a probability", lambda x: np.log(x) - np.log1p(-x)),
    "plogis": Function("the probability that has these log odds", lambda x: 1 / (1 + np.exp(-x))),
    "pmin": Function(
        "`pmin(x, y, …)` is each row's least",
        lambda *values: reduce(np.minimum, values),
        ("x", "y"),
        repeats=True,
    ),
    "pmax": Function(
        "`pmax(x, y, …)` is each row's greatest",
        lambda *values: reduce(np.maximum, values),
        ("x", "y"),
        repeats=True,
    ),
    "sin": Function("the sine, of radians", np.sin),
    "cos": Function("the cosine, of radians", np.cos),
    "abs": Function("the absolute value", np.abs),
    "round": Function("`round(x, digits = 0)`, with halves to even", _round, optional=("digits",)),
    "ifelse": Function(
        "`ifelse(condition, yes, no)`",
        _ifelse,
        ("condition", "yes", "no"),
        takes="any",
        sees_missing=True,
    ),
    "is_missing": Function(
        "true where x is missing", np.isnan, takes="any", gives="boolean", sees_missing=True
    ),
    "year": Function("a date's year", lambda x: _months(x) // 12 + 1970, takes="date"),
    "month": Function("a date's month, 1 to 12", lambda x: _months(x) % 12 + 1, takes="date"),
    "weekday": Function(
        "a date's weekday, 1 (Monday) to 7", lambda x: (np.floor(x) + 3) % 7 + 1, takes="date"
    ),
}

OPERATORS = {
    "+": Function("sum", np.add),
    "-": Function("difference", np.subtract),
    "*": Function("product", np.multiply),
    "/": Function("quotient", np.divide),
    "^": Function("power", np.power),
    "==": Function("equal", np.equal, takes="any", gives="boolean"),
    "!=": Function("unequal", np.not_equal, takes="any", gives="boolean"),
    "<": Function("less", np.less, gives="boolean"),
    "<=": Function("at most", np.less_equal, gives="boolean"),
    ">": Function("greater", np.greater, gives="boolean"),
    ">=": Function("at least", np.greater_equal, gives="boolean"),
    "and": Function("both", _logic(0.0), takes="boolean", gives="boolean", sees_missing=True),
    "or": Function("either", _logic(1.0), takes="boolean", gives="boolean", sees_missing=True),
    "not": Function("the opposite", np.logical_not, takes="boolean", gives="boolean"),
    "negative": Function("the sign changed", np.negative),
    "in": Function(
        "among the others",
        lambda x, *others: np.isin(x, np.array(others)),
        takes="any",
        gives="boolean",
    ),
    # What `scale` and `impute` do with the summaries that they learn.
    "scale": Function("standardised", lambda x, mean, sd: (x - mean) / np.where(sd > 0, sd, 1)),
    "impute": Function("filled", lambda x, fill: np.where(np.isnan(x), fill, x), sees_missing=True),
}


@dataclass(frozen=True)
class RandomVariate:
    description: str
    parameters: tuple[str, ...]
    needs: str
    accepts: Callable[..., Bools]
    draw: Callable[..., Any]  # From a generator, and an array for each parameter.


DISTRIBUTIONS = {
    "normal": RandomVariate(
        "normal draws",
        ("mean", "sd"),
        "an sd of at least 0",
        lambda mean, sd: sd >= 0,
        lambda rng, mean, sd: mean + sd * rng.standard_normal(len(mean)),
    ),
    "uniform": RandomVariate(
        "uniform draws",
        ("low", "high"),
        "`low` to be at most `high`",
        lambda low, high: low <= high,
        lambda rng, low, high: low + (high - low) * rng.random(len(low)),
    ),
    "bernoulli": RandomVariate(
        "1 with probability p, else 0",
        ("p",),
        "a probability from 0 to 1",
        lambda p: (p >= 0) & (p <= 1),
        lambda rng, p: rng.random(len(p)) < p,
    ),
    "poisson": RandomVariate(
        "Poisson counts",
        ("rate",),
        "a rate from 0 to 1e15",
        lambda rate: (rate >= 0) & (rate <= 1e15),
        lambda rng, rate: rng.poisson(rate),
    ),
}
