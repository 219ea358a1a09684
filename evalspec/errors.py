"""A user's mistake: where it is, why it is one, and the way out."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

_EXCERPT_WIDTH = 76
# Control characters, and the ones that reorder the text around them.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


@dataclass(frozen=True, eq=False)
class SourceText:
    """The text of a spec. A block of a page also knows where in the page it starts."""

    text: str = field(repr=False)
    name: str = "<spec>"
    first_line: int = 1
    margin: int = 0  # Columns of the page to the left of each line, as in a list or a quote.


@dataclass(frozen=True)
class Span:
    """Characters `start` up to, but excluding, `end` of a source."""

    source: SourceText
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def line(self) -> int:
        return self.source.first_line + self.source.text.count("\n", 0, self.start)

    @property
    def column(self) -> int:
        return self.source.margin + self.start - self._line_start + 1

    @property
    def place(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"

    @property
    def _line_start(self) -> int:
        return self.source.text.rfind("\n", 0, self.start) + 1

    def to(self, last: "Span") -> "Span":
        return Span(self.source, self.start, last.end)

    def excerpt(self) -> str:
        """The span's first line, with carets under the span."""
        line = self.source.text[self._line_start :].partition("\n")[0].rstrip("\r")
        line = line.replace("\t", " ")
        start = self.start - self._line_start
        left = start - _EXCERPT_WIDTH // 2 if start > _EXCERPT_WIDTH - 16 else 0
        right = left + _EXCERPT_WIDTH
        before = ("…" if left else "") + visible(line[left:start])
        marked = visible(line[start : min(right, start + self.end - self.start)])
        shown = before + visible(line[start:right]) + ("…" if len(line) > right else "")
        gutter = " " * len(str(self.line))
        carets = " " * _width(before) + "^" * max(1, _width(marked))
        return f"  {self.line} | {shown}\n  {gutter} | {carets}"


class EvalspecError(Exception):
    """A mistake in a spec, in its data or in the way that evalspec was called."""

    def __init__(self, message: str, span: Span | None = None, hint: str | None = None) -> None:
        super().__init__(message, span, hint)
        self.message = message
        self.span = span
        self.hint = hint
        self.others: list[EvalspecError] = []  # The further mistakes that the same run found.

    @staticmethod
    def first_of(mistakes: Sequence["EvalspecError"]) -> "EvalspecError":
        for each in mistakes:
            each.__context__ = None  # The parser's own error, which would not pickle.
        mistakes[0].others = list(mistakes[1:])
        return mistakes[0]

    def __str__(self) -> str:
        if not self.others:
            return self._alone()
        texts = [each._alone() for each in (self, *self.others)]
        return "\n\n".join([*texts, counted(len(texts), "mistake")])

    def _alone(self) -> str:
        lines = [visible(self.message)]
        if self.span:
            lines = [f"{visible(self.span.place)}: {lines[0]}", self.span.excerpt()]
        if self.hint:
            lines.append(f"  hint: {visible(self.hint)}")
        return "\n".join(lines)


class FitError(Exception):
    """A model cannot be fitted to one sample. The run goes on, and the report says why."""


@contextmanager
def pointing_at(span: Span) -> Iterator[None]:
    """Give a place to the errors of code that knows nothing of the spec's text."""
    try:
        yield
    except EvalspecError as error:
        error.span = error.span or span
        raise


def suggest(word: str, known: Iterable[str], otherwise: str = "the choices are") -> str:
    """The known word that this is a slip for, else a list that starts with any that hold it."""
    names = list(dict.fromkeys(known))
    if meant := slip_for(word, names):
        return f"did you mean `{meant}`?"
    names.sort(key=lambda name: len(word) < 3 or word.casefold() not in name.casefold())
    return f"{otherwise} {listed([f'`{name}`' for name in names], most=14)}"


def slip_for(word: str, known: Iterable[str]) -> str | None:
    """The known word that a slip of the fingers would turn into this one.

    Words that only look alike are often other things: `rcs` and `cos`, `waic` and `aic`, `hc2` and
    `hc3`. So digits must agree, and the shorter the word, the less else may differ.
    """
    typed = _letters(word[:200])
    digits = re.findall(r"\d", typed)
    spellings = [(name, _letters(name)) for name in known]
    for edits in range(3):
        for name, meant in spellings:
            if _is_slip(typed, meant, edits) and re.findall(r"\d", meant) == digits:
                return name
    return None


def _letters(word: str) -> str:
    return re.sub(r"[\s._-]", "", word.casefold()) or word


def _is_slip(typed: str, meant: str, edits: int) -> bool:
    length = max(len(typed), len(meant))
    if edits == 2:
        is_allowed = length >= 8 and typed[:1] == meant[:1]
    else:
        is_swap = length > 2 and sorted(typed) == sorted(meant)
        is_allowed = not edits or is_swap or length > 4 or (length == 4 and typed[:1] == meant[:1])
    return is_allowed and _within(typed, meant, edits)


def _within(one: str, other: str, edits: int) -> bool:
    """Whether so many letters, added, dropped, changed or swapped, turn one into the other."""
    if not edits or one == other or abs(len(one) - len(other)) > edits:
        return one == other
    while one[:1] == other[:1]:
        one, other = one[1:], other[1:]
    rests = [(one[1:], other), (one, other[1:]), (one[1:], other[1:])]
    rests += [(one[2:], other[2:])] * (one[:2] == other[1::-1])
    return any(_within(*rest, edits - 1) for rest in rests)


def listed(items: Sequence[str], most: int = 8, last: str = "and") -> str:
    """`a, b and c`, cut short after `most` items."""
    if len(items) > most:
        return f"{', '.join(items[:most])} and {len(items) - most:,} more"
    if len(items) < 2:
        return items[0] if items else "none"
    return f"{', '.join(items[:-1])} {last} {items[-1]}"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """`1 row`, `2,000 rows`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def visible(text: str) -> str:
    """The text with its control characters spelled out, so that none acts on a terminal."""
    return _INVISIBLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def _width(text: str) -> int:
    """How many terminal columns the text takes."""
    spacing = (char for char in text if unicodedata.category(char) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in spacing)
