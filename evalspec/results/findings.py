"""Everything that one spec produced, in the order written."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

from evalspec.errors import Span
from evalspec.statements.bootstrap.result import BootstrapResult
from evalspec.statements.compare.result import CompareResult
from evalspec.statements.fit.result import FitResult

AnyResult: TypeAlias = FitResult | CompareResult | BootstrapResult


@dataclass(frozen=True)
class Section:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Expectation:
    claim: str  # `cv < 4.5`
    holds: bool
    found: str  # The values that the claim names: "`cv` is 4.71".
    span: Span


Item: TypeAlias = Section | Paragraph | Expectation | AnyResult


@dataclass(frozen=True)
class TableRecord:
    name: str
    rows: int
    # Hashing a large DataFrame can take longer than the analysis, so it waits until it is shown.
    fingerprint: Callable[[], str | None] = field(repr=False, compare=False)

    @property
    def sha256(self) -> str | None:
        """None for a simulated table."""
        return self.fingerprint()


@dataclass(frozen=True)
class Findings:
    title: str | None
    items: tuple[Item, ...]
    spec: str
    seeds: tuple[int, ...]  # Each seed that a result used.
    tables: tuple[TableRecord, ...]
