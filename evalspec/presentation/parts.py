"""What a statement says of its result: to a reader, and to a program."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from evalspec.presentation.blocks import Figure, Sentence, TableBlock

JsonObject: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Parts:
    """What can be said of a result. Each part is worked out only as it is read, and only once."""

    heading: str
    verdict: Iterator[Sentence]  # The first sentence answers the question.
    tables: Iterator[TableBlock]
    figures: Iterator[Figure | TableBlock]
    methods: Iterator[str]
    notes: Sequence[Sentence] = ()  # Any that follow the result's own.
    glossary: Sequence[str] = ()  # For the foot of its first table, unless an earlier one had them.


def fields_of(value: object, *names: str) -> JsonObject:
    return {name: getattr(value, name) for name in names}
