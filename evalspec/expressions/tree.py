"""Expressions whose names are bound and whose kinds are checked."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, fields
from functools import cache
from hashlib import blake2b
from typing import Any

from evalspec.column import Kind

_PICKLED_LEVELS = 32  # `pickle` makes a few calls for each level, and Python allows 1,000.


@dataclass(frozen=True, eq=False)
class Expr:
    """Two expressions with the same `key` have the same value, on any machine."""

    kind: Kind = field(kw_only=True, default="number")
    parts: tuple["Expr", ...] = field(kw_only=True, default=(), repr=False)

    key: str = field(init=False, repr=False)
    size: int = field(init=False, repr=False)  # Nodes, with every definition written out.
    depth: int = field(init=False, repr=False)
    learns: bool = field(init=False, repr=False)  # Whether it holds a summary.
    draws: bool = field(init=False, repr=False)  # Whether it holds a draw.
    by_row: bool = field(init=False, repr=False)  # Whether it has a value for each row.

    def __post_init__(self) -> None:
        own = [getattr(self, name) for name in self._own_fields()]
        identity = repr((type(self).__name__, own, [part.key for part in self.parts]))
        vars(self).update(
            key=blake2b(identity.encode(), digest_size=12).hexdigest(),
            size=1 + sum(part.size for part in self.parts),
            depth=1 + max((part.depth for part in self.parts), default=0),
            # A draw is made once, so a summary among its parameters is one of the whole table.
            learns=isinstance(self, Summary)
            or (not isinstance(self, Draw) and any(part.learns for part in self.parts)),
            draws=isinstance(self, Draw) or any(part.draws for part in self.parts),
            by_row=isinstance(self, Source | Defined | Draw | Lag)
            or (not isinstance(self, Summary) and any(part.by_row for part in self.parts)),
        )

    @classmethod
    @cache
    def _own_fields(cls) -> list[str]:
        return [each.name for each in fields(cls) if each.repr]

    def __getstate__(self) -> tuple[list["Expr"], dict[str, Any]]:
        """Puts some deep parts first, so that `pickle` never descends far to one that it knows."""
        below = () if self.depth % _PICKLED_LEVELS else nodes_in(self.parts)
        return [part for part in below if not part.depth % _PICKLED_LEVELS], vars(self)

    def __setstate__(self, state: tuple[list["Expr"], dict[str, Any]]) -> None:
        vars(self).update(state[1])


@dataclass(frozen=True, eq=False)
class Constant(Expr):
    value: float | str


@dataclass(frozen=True, eq=False)
class Source(Expr):
    """A column as it was read."""

    name: str


@dataclass(frozen=True, eq=False)
class Defined(Expr):
    """A column made by `let`; its one part is the definition."""

    name: str


@dataclass(frozen=True, eq=False)
class Draw(Expr):
    """Random values, one for each row; its parts are the distribution's parameters."""

    distribution: str
    stream: str  # Seeds the draw.


@dataclass(frozen=True, eq=False)
class Lag(Expr):
    steps: int


@dataclass(frozen=True, eq=False)
class Apply(Expr):
    """A function of each row's values."""

    function: str


@dataclass(frozen=True, eq=False)
class Ordered(Expr):
    """A category whose levels have this order: its part's values, or with `breaks` intervals."""

    levels: tuple[str, ...]
    breaks: tuple[float, ...] = ()


@dataclass(frozen=True, eq=False)
class Operation(Expr):
    """Parts combined from left to right."""

    operators: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Summary(Expr):
    """One value from many rows. Where it is `filtered`, the last part is the condition."""

    name: str
    filtered: bool = False
    parameter: float | None = None  # A quantile's probability.
    weighted: bool = False  # By the precision weights, as the scale that `scale` learns is.
    imputes: bool = False
    regresses: bool = False  # A mean that a formula replaces by predictions from its other terms.

    @property
    def arguments(self) -> tuple[Expr, ...]:
        return self.parts[:-1] if self.filtered else self.parts


def summaries_in(exprs: Iterable[Expr]) -> list[Summary]:
    """Each summary that is to be learned once, the inner ones first."""
    learning = (expr for expr in exprs if expr.learns)
    return [expr for expr in nodes_in(learning, _is_fixed) if isinstance(expr, Summary)]


def inputs_of(exprs: Iterable[Expr]) -> list[Expr]:
    """The largest parts that learn nothing, and so can be computed once for all samples."""
    return [expr for expr in nodes_in(exprs, _is_fixed) if _is_fixed(expr) and expr.by_row]


def _is_fixed(expr: Expr) -> bool:
    return not expr.learns


def is_let(expr: Expr) -> bool:
    return isinstance(expr, Defined)


def declared_levels(expr: Expr) -> tuple[str, ...] | None:
    """The order that `factor(x, levels = […])` or `cut` gave, here or in a `let`."""
    while isinstance(expr, Defined):
        expr = expr.parts[0]
    return expr.levels if isinstance(expr, Ordered) else None


def nodes_in(
    exprs: Iterable[Expr], stop_at: Callable[[Expr], bool] = lambda _: False
) -> Iterator[Expr]:
    """Each node once, after its parts. Those of a node to `stop_at` are left out."""
    seen: set[str] = set()
    pending = [(expr, False) for expr in reversed(list(exprs))]
    while pending:
        expr, opened = pending.pop()
        if opened:
            yield expr
        elif expr.key not in seen:
            seen.add(expr.key)
            if not expr.parts or stop_at(expr):
                yield expr
            else:
                pending += (expr, True), *((part, False) for part in reversed(expr.parts))
