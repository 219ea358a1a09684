"""The nodes of a spec. Equality ignores spans: reformatting a spec does not change it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from evalspec.errors import EvalspecError, SourceText, Span


@dataclass(frozen=True)
class Node:
    """A piece of a formula or of arithmetic, made of `parts`."""

    span: Span = field(compare=False, repr=False, kw_only=True)
    parts: tuple["Node", ...] = field(default=(), kw_only=True)

    def walk(self) -> Iterator["Node"]:
        """This node and all below it, in written order."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending.extend(reversed(node.parts))


@dataclass(frozen=True)
class Number(Node):
    text: str  # The spelling is kept, because `~=` holds to the digits written.

    @property
    def value(self) -> float:
        return float(self.text)


@dataclass(frozen=True)
class Text(Node):
    value: str


@dataclass(frozen=True)
class Boolean(Node):
    value: bool


@dataclass(frozen=True)
class Name(Node):
    text: str
    quoted: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Dot(Node):
    """`.`"""


@dataclass(frozen=True)
class Range(Node):
    """`1..5`"""

    low: int
    high: int

    def count(self) -> int:
        if self.high < self.low:
            raise EvalspecError("this range is empty", self.span, "write the lower end first")
        return self.high - self.low + 1

    def numbers(self) -> list[Node]:
        return [Number(str(value), span=self.span) for value in range(self.low, self.high + 1)]


@dataclass(frozen=True)
class NameRange(Node):
    """`x1..x50`"""

    first: Name
    last: Name


@dataclass(frozen=True)
class ListOf(Node):
    """`[a, b]`"""


@dataclass(frozen=True)
class Alternatives(Node):
    """`{a, b}`"""


@dataclass(frozen=True)
class Filtered(Node):
    """`value where condition`"""


@dataclass(frozen=True)
class Keyword(Node):
    """`name = value`"""

    name: Name

    @property
    def value(self) -> Node:
        return self.parts[0]


@dataclass(frozen=True)
class Call(Node):
    name: Name


@dataclass(frozen=True)
class Unary(Node):
    operator: str


@dataclass(frozen=True)
class Named(Unary):
    """The name of some `terms`, around what it stands for: like a plus sign, it changes nothing."""

    text: str


@dataclass(frozen=True)
class Chain(Node):
    """Parts joined by operators of one precedence. It is flat, so a long sum is not deep."""

    operators: tuple[str, ...]


@dataclass(frozen=True)
class Random(Node):
    """`(x | g)`: some terms, and the groups over which their effects vary."""

    bars: str


@dataclass(frozen=True)
class Formula(Node):
    label: str | None = None

    @property
    def response(self) -> Node:
        return self.parts[0]

    @property
    def terms(self) -> Node:
        return self.parts[1]


@dataclass(frozen=True)
class Clause(Node):
    """`by aic, bic`"""

    word: str


@dataclass(frozen=True)
class Statement(Node):
    clauses: tuple[Clause, ...] = field(default=(), kw_only=True)

    def clause(self, word: str) -> tuple[Node, ...]:
        """The parts of the clause that starts with this word; none where it is absent."""
        return next((clause.parts for clause in self.clauses if clause.word == word), ())


@dataclass(frozen=True)
class Prose(Statement):
    """`title`, `section` or `note`."""

    word: str
    text: str


@dataclass(frozen=True)
class Seed(Statement):
    value: int


@dataclass(frozen=True)
class Data(Statement):
    """Its one part is the file's name, or `rows(n)`."""

    name: Name | None


@dataclass(frozen=True)
class Let(Statement):
    name: Name
    numbers: Range | None


@dataclass(frozen=True)
class TermsDefinition(Statement):
    name: Name


@dataclass(frozen=True)
class Statistic(Statement):
    name: Name
    parameters: tuple[Name, ...]


@dataclass(frozen=True)
class Analysis(Statement):
    """A statement that has a result, such as `fit`. Its parts stand before its clauses."""

    word: str


@dataclass(frozen=True)
class Expect(Statement):
    """Its one part is the claim."""


@dataclass(frozen=True)
class Broken(Statement):
    """Text that does not parse, with a guess at its word and at the name that it would define."""

    error: EvalspecError
    meant: str | None
    defines: str | None


@dataclass(frozen=True)
class Spec:
    statements: tuple[Statement, ...]
    source: SourceText = field(compare=False)

    @property
    def files(self) -> tuple[str, ...]:
        """The paths of its `data` statements, as written."""
        sources = (each.parts[0] for each in self.statements if isinstance(each, Data))
        return tuple(source.value for source in sources if isinstance(source, Text))

    @property
    def names(self) -> frozenset[str]:
        """Every name that the spec mentions."""
        roots = (root for each in self.statements for root in (each, *each.clauses))
        return frozenset(
            node.text for root in roots for node in root.walk() if isinstance(node, Name)
        )
