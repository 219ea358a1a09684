"""Finds where statements start in a text that does not parse, so that each can be tried alone."""

import re
from collections.abc import Iterator

from evalspec.errors import EvalspecError, SourceText, Span, slip_for
from evalspec.syntax import nodes
from evalspec.syntax.grammar import CLAUSES, OPERATORS, statement_words

# Quotes that run over a line's end and then into more text were never closed.
_QUOTED = re.compile(
    r"""#[^\r\n]*|`[^`\n]*`|(["'])(?:(?!\1).)*+\1"""
    r"""|(["'])(?:(?!\2)[\s\S])*+\2(?=[ \t]*(?:[;#\r\n]|\Z))"""
    r"""|["'].*"""
)
_PIECE = re.compile(r"(?<![^;\n])([^\S\n]*)([^\s;][^;\n]*)")
_PAIRS = {")": "(", "]": "[", "}": "{"}
_JOINING = "|".join(CLAUSES + OPERATORS)
_CONTINUES = re.compile(rf"(?:{_JOINING})\b|[^\w`]")
_UNFINISHED = re.compile(rf"(?:[-+*/^~:,=<>|]|\b(?:{_JOINING}|fit|compare|bootstrap|expect))\s*\Z")
_DECLARING = ("data", "let", "terms", "statistic")
_NAME = r"(?:`([^`\n]+)`|([\w.]+))"
_ASSIGNMENT = re.compile(rf"{_NAME}\s*(?:=|<-)")
_DEFINITION = re.compile(rf"\w+\s+{_NAME}\s*(?:=|<-|\[|\()")
_READS = re.compile(r"\bread[._]|\.(?:csv|tsv|txt|xlsx?|parquet|dta|sav)\b")


def chunks(source: SourceText) -> Iterator[Span]:
    """Stretches of the text that each hold a statement, or what was meant for one."""
    code = masked(source.text)
    opening = re.compile(
        rf"(?:{'|'.join(statement_words())})(?:\s*\Z|\s+(?!(?:{_JOINING})\b)[\w.(`])"
    )
    start, end, indent, depth = None, 0, 0, 0
    for piece in _PIECE.finditer(code):
        text, is_line = piece[2], piece.start() == 0 or code[piece.start() - 1] == "\n"
        goes_on = depth > 0 or (
            is_line
            and (
                len(piece[1]) > indent
                or _CONTINUES.match(text)
                or _UNFINISHED.search(code, max(0, end - 12), end)
            )
        )
        if start is None or opening.match(text) or not goes_on:
            if start is not None:
                yield Span(source, start, end)
            start, depth = piece.start(2), 0
            indent = len(piece[1]) if is_line else indent
        depth += sum(map(text.count, "([{")) - sum(map(text.count, ")]}"))
        end = piece.start(2) + len(text.rstrip())
    if start is not None:
        yield Span(source, start, end)


def masked(text: str) -> str:
    """Comments become spaces, and quotations become words."""
    text = text.replace("\ufeff", " ").replace("\u200b", " ")
    return _QUOTED.sub(lambda found: ("_", " ")[found[0][0] == "#"] * len(found[0]), text)


def unclosed_bracket(chunk: Span, before: int) -> Span | None:
    """The last bracket that opens before that place, and is never closed."""
    opened: list[tuple[int, str]] = []
    for at, char in enumerate(masked(chunk.text), start=chunk.start):
        if char in "([{":
            opened.append((at, char))
        elif char in _PAIRS and (mates := [each for each in opened if each[1] == _PAIRS[char]]):
            opened.remove(mates[-1])
    places = [at for at, _ in opened if at < before]
    return Span(chunk.source, places[-1], places[-1] + 1) if places else None


def broken(chunk: Span, error: EvalspecError) -> nodes.Broken:
    """With a guess at what it was meant to be, so that what relies on it is not blamed too."""
    text = chunk.text[:300]
    first = re.split(r"\W", text, maxsplit=1)[0].lower()
    word = slip_for(first, statement_words())
    if word != first and "~" in text:
        word = "fit"
    elif word != first and _READS.search(text):
        word = "data"
    defined = _ASSIGNMENT.match(text)
    if not defined and word in (None, *_DECLARING):  # `fit log(y) ~` does not define `log`.
        defined = _DEFINITION.match(text)
    if not defined and word in ("let", "terms"):
        defined = re.match(rf"\w+\s+{_NAME}", text)
    name = defined and (defined[1] or defined[2])
    return nodes.Broken(error, word, name or None, span=chunk)
