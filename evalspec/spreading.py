"""One large computation, cut into parts that idle cores can take."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from operator import call
from typing import Any, TypeAlias, TypeVar

from evalspec.arrays import blocks

Result = TypeVar("Result")
Map: TypeAlias = Callable[[Callable[[slice], Any], list[slice]], Iterable[Any]]

HELPERS: ContextVar[Map] = ContextVar("helpers", default=map)  # A session's workers set it.
# Calls a function with arguments. A command may have that done by a process that has statsmodels.
ASIDE: ContextVar[Callable[..., Any]] = ContextVar("aside", default=call)
PASS = 20  # About how many flops take as long as reading and writing one number.
_LEAST_FLOPS, _MOST_PARTS = 2**28, 16


def in_parts(work: Callable[[slice], Result], count: int, flops: int) -> list[Result]:
    """`work` for consecutive slices of `count` items, each of which costs about so many `flops`.

    The cut depends on these alone, so the results are the same with helpers or without.
    """
    parts = min(_MOST_PARTS, count * flops // _LEAST_FLOPS)
    if parts < 2:
        return [work(slice(0, count))]
    return list(HELPERS.get()(work, blocks(count, -(-count // parts))))
