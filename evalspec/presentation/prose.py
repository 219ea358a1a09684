"""Sentences that hold names, such as columns and formulas, which each format sets as code.

A name stands between two control characters. A user's own text cannot hold those, since it enters
through this module, which spells control characters out.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile

from evalspec.errors import listed, visible

_OPEN, _CLOSE = "\x02", "\x03"
_MARK = re.compile(f"[{_OPEN}{_CLOSE}]")
_LINE_BREAK = re.compile(r"[ \t\r]*\n[ \t\r\n]*|\t")
_LONGEST_NAME = 160
_CONTEXT = 3


def written(text: str) -> str:
    """A user's text, on one line."""
    return visible(_LINE_BREAK.sub(" ", text)).strip(" ")


def written_lines(text: str) -> str:
    """A user's text, with its lines and indentation."""
    lines = text.replace("\r\n", "\n").expandtabs(4).split("\n")
    return "\n".join(visible(line).rstrip() for line in lines).strip("\n")


def shortened(text: str, most: int) -> str:
    """The text less its middle, since labels tend to differ at one end or the other."""
    if len(text) <= most:
        return text
    tail = most // 2
    return f"{text[: most - tail - 1]}…{text[-tail:]}"


def told_apart(texts: list[str], most: int) -> list[str]:
    """Texts to be shortened, less what they all share if they would otherwise read alike."""
    if len({shortened(text, most) for text in texts}) == len(set(texts)):
        return texts
    head = max(0, _shared_start(texts) - _CONTEXT)
    tail = max(0, _shared_start([text[head:][::-1] for text in texts]) - _CONTEXT)
    return ["…" * (head > 0) + text[head : len(text) - tail] + "…" * (tail > 0) for text in texts]


def _shared_start(texts: list[str]) -> int:
    return len(list(takewhile(lambda chars: len(set(chars)) == 1, zip(*texts, strict=False))))


def name(text: str, most: int = _LONGEST_NAME) -> str:
    return f"{_OPEN}{shortened(written(text), most)}{_CLOSE}"


def names(texts: Iterable[str], most: int = 8) -> str:
    return listed([name(text) for text in texts], most)


def from_backticks(message: str) -> str:
    """A message of the engine, in which backticks mark names and a name may hold backticks."""
    message = written(message)
    marked, depth, can_open = "", 0, True
    for char in message:
        if char != "`":
            marked += char
            can_open = char in " ([{+*/:~,-"
        elif can_open or depth == 0:
            marked += "`" if depth else _OPEN
            depth += 1
        else:
            depth -= 1
            marked += "`" if depth else _CLOSE
    return message if depth else marked


def sentence(text: str) -> str:
    """The text with a capital and a full stop."""
    return text[:1].upper() + text[1:] + ("" if text.endswith((".", "?")) else ".")


def runs(prose: str) -> Iterator[tuple[str, bool]]:
    """Each stretch of text, and whether it is a name."""
    for position, text in enumerate(_MARK.split(prose)):
        if text:
            yield text, position % 2 == 1


def plain(prose: str) -> str:
    return _MARK.sub("", prose)


def with_backticks(prose: str) -> str:
    return _MARK.sub("`", prose)
