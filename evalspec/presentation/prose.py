"""Sentences that hold names, such as columns and formulas, which each format sets as code.

A name stands between two control characters. A user's own text cannot hold those, since it enters
through this module, which spells control characters out.
"""

import re
from collections.abc import Iterable, Iterator

from evalspec.errors import listed, visible

_OPEN, _CLOSE = "\x02", "\x03"
_MARK = re.compile(f"[{_OPEN}{_CLOSE}]")
_LINE_BREAK = re.compile(r"[ \t\r]*\n[ \t\r\n]*|\t")
_LONGEST_NAME = 160
_LONG_WORD = re.compile(r"[\w:.,()\[\]]{17,}")
_JOINT = re.compile(r"(?<=[_:(])(?=\w)|(?<=\.)(?=[^\W\d])|(?<=[a-z])(?=[A-Z])|(?<=\w)(?=\[)")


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


def pieces(text: str) -> list[str]:
    """The text, cut where a line may break inside a long word: after `_`, `:` and their like."""
    cut = _LONG_WORD.sub(lambda word: _JOINT.sub(_OPEN, word[0]), text)
    return cut.split(_OPEN)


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
    """The text with a capital and a full stop. A symbol such as θ keeps its case."""
    first = text[:1].upper() if text[:1].isascii() else text[:1]
    return first + text[1:] + ("" if text.endswith((".", "?")) else ".")


def runs(prose: str) -> Iterator[tuple[str, bool]]:
    """Each stretch of text, and whether it is a name."""
    for position, text in enumerate(_MARK.split(prose)):
        if text:
            yield text, position % 2 == 1


def plain(prose: str) -> str:
    return _MARK.sub("", prose)


def with_backticks(prose: str) -> str:
    return _MARK.sub("`", prose)
