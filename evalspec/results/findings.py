"""Everything that one spec produced, in the order written."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

from evalspec.errors import Span
from evalspec.results.common import Result
from evalspec.results.subgroups import Subgroups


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


Finding: TypeAlias = Section | Paragraph | Expectation | Result | Subgroups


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
    items: tuple[Finding, ...]
    spec: str
    seeds: tuple[int, ...]  # Each seed that a result used.
    tables: tuple[TableRecord, ...]


def results_in(item: Finding) -> tuple[Result, ...]:
    if isinstance(item, Subgroups):
        return item.results
    return (item,) if isinstance(item, Result) else ()
