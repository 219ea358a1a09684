"""What is lost with a statement that has a mistake, so that no later one is blamed for it."""

from dataclasses import dataclass, field
from typing import NoReturn

from evalspec.errors import EvalspecError
from evalspec.syntax import nodes
from evalspec.tables import loose

Outcome = tuple[nodes.Statement, Exception | None]


class FollowOnError(Exception):
    """A statement needs what a mistake above it has left undone."""


class LostStep:
    """Stands for an analysis that could not be planned. Whatever consults it is lost too."""

    def __getattr__(self, name: str) -> NoReturn:
        raise FollowOnError


@dataclass
class Losses:
    _names: set[str] = field(default_factory=set)  # Of tables, columns, terms and statistics.
    _has_table: bool = True
    said: set[object] = field(default_factory=set)  # Of the mistakes, each to be given once.

    def touch(self, statement: nodes.Statement) -> bool:
        """Whether the statement may rely on something that is lost."""
        needs_table = isinstance(statement, nodes.Analysis | nodes.Let)
        if needs_table and not self._has_table and not statement.clause("using"):
            return True
        roots = (statement, *statement.clauses) if self._names else ()
        return any(self._is_lost(node) for root in roots for node in root.walk())

    def _is_lost(self, node: nodes.Node) -> bool:
        name = node.name if isinstance(node, nodes.Call) else node
        if not isinstance(name, nodes.Name):
            return isinstance(node, nodes.Dot | nodes.NameRange)
        key = loose(name.text)
        return key in self._names or key.rstrip("0123456789") in self._names  # `let x[1..5]`

    def record(self, statement: nodes.Statement, is_sound: bool) -> None:
        if isinstance(statement, nodes.Broken):
            name, is_data = statement.defines, statement.meant == "data"
        else:
            defined = getattr(statement, "name", None)
            name, is_data = defined and defined.text, isinstance(statement, nodes.Data)
        if is_data:
            self._has_table = is_sound
        if name:
            (self._names.discard if is_sound else self._names.add)(loose(name))


def independent(outcomes: list[Outcome], losses: Losses) -> list[EvalspecError]:
    """The mistakes that follow from no earlier one, in written order. Adds to `losses`."""
    found = []
    for statement, error in outcomes:
        follows = losses.touch(statement)
        losses.record(statement, is_sound=error is None and not follows)
        if not isinstance(error, EvalspecError) or follows:
            continue
        # One in a `terms` is met by each formula that uses it, and a missing table by them all.
        is_general = error.span == statement.span and not isinstance(statement, nodes.Broken)
        key = error.message, None if is_general else error.span
        if key not in losses.said:
            losses.said.add(key)
            found.append(error)
    return found
