"""Where a Markdown page's blocks, inline values and stored results are, to the character."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from html import unescape

from markdown_it.token import Token

from evalspec.embed import markers
from evalspec.embed.dialect import EVAL_INFO, reader
from evalspec.embed.page import MODES, Block, Value, inline_expression
from evalspec.errors import EvalspecError, SourceText, Span, suggest

_MAYBE_VALUE = re.compile(rf"(?<!`)(`+)\s?eval(?=\s)|{markers.VALUE_START}")
_FENCE_LINE = re.compile(r"```+ ?eval[^`\r\n]*[\r\n]")
_TAG = "\ue000"
_TAGGED = re.compile(rf"(?:\s?eval|{markers.VALUE_START}){_TAG}(\d+){_TAG}")
_FOUND = ("hide", "unhide", "result")


@dataclass(frozen=True)
class Fence:
    """A block, which with our markers and its stored result takes up `start` to `end`."""

    part: Block
    start: int
    end: int
    before: str  # The marker that hides it, if it has one.
    text: str  # The fence as written, from its first backtick to its last line's end.
    lead: str  # What stands before `start` on its line: indentation, `>`, a list's bullet.
    indent: str  # What a line must start with to stay in the same list or quote.
    newline: str


@dataclass(frozen=True)
class Inline:
    part: Value
    start: int
    end: int


@dataclass(frozen=True)
class Leftover:
    """Whole lines of ours whose block has gone."""

    start: int
    end: int


Place = Fence | Inline | Leftover


@dataclass(frozen=True)
class Page:
    text: str
    places: tuple[Place, ...]  # In order, without overlaps.
    name: str
    first_line: int

    @property
    def parts(self) -> list[Block | Value]:
        return [place.part for place in self.places if not isinstance(place, Leftover)]


def scan(text: str, name: str, first_line: int = 1) -> Page:
    """On a page with no block to run, a code span such as `eval $(ssh-agent)` is only code."""
    if "eval" not in text:
        return Page(text, (), name, first_line)
    scanner = _Scanner(text, name, first_line)
    places: list[Place] = list(scanner.blocks())
    live = any(isinstance(place, Fence) and place.part.mode != "norun" for place in places)
    places += scanner.values(live)
    return Page(text, tuple(sorted(places, key=lambda place: place.start)), name, first_line)


class _Scanner:
    def __init__(self, text: str, name: str, first_line: int) -> None:
        self.text, self.name, self.first_line = text, name, first_line
        breaks = list(re.finditer(r"\r\n|\r|\n", text))
        self.starts = [0, *(found.end() for found in breaks), len(text)]
        self.ends = [*(found.start() for found in breaks), len(text)]

    def blocks(self) -> Iterator[Fence | Leftover]:
        tokens = reader().parse(self.text)
        claimed: set[int] = set()
        for at, token in enumerate(tokens):
            if token.type == "unended":
                hint = f"put back `{markers.END}` below the result, or delete the result"
                raise self._error("this stored result has no end", _lines(token)[0], hint)
            if token.type == "fence" and EVAL_INFO.match(token.info):
                first = at - 1 if at and tokens[at - 1].type == "hide" else at
                last = at
                for kind in ("unhide", "result"):
                    last += last + 1 < len(tokens) and tokens[last + 1].type == kind
                claimed.update(range(first, last + 1))
                yield self._fence(tokens[first], token, tokens[last])
        for at, token in enumerate(tokens):
            if token.type in _FOUND and at not in claimed:
                first, last = _lines(token)
                yield Leftover(self.starts[first], self.starts[last + 1])

    def _fence(self, first: Token, fence: Token, last: Token) -> Fence:
        opening, closing = _lines(fence)
        if len(re.findall(r".*\n|.+", fence.content)) != closing - opening - 1:
            hint = f"end it with a line of {fence.markup}"
            raise self._error("this block is never closed", opening, hint)
        at = self.text.index(fence.markup, self.starts[opening])
        line_start = self.starts[_lines(first)[0]]
        start = at if first is fence else self.text.index(markers.HIDE, line_start)
        indent = re.sub(r"[^>\s]", " ", self.text[self.starts[opening] : at])
        source = SourceText(fence.content, self.name, self.first_line + opening + 1, len(indent))
        return Fence(
            Block(source, self._mode(fence.info, opening)),
            start,
            end=self.ends[_lines(last)[1]],
            before=self.text[start:at],
            text=self.text[at : self.ends[closing]],
            lead=self.text[line_start:start],
            indent=indent,
            newline=self.text[self.ends[opening] : self.starts[opening + 1]],
        )

    def _mode(self, info: str, line: int) -> str:
        """A bare word after `eval`. Anything else there, such as `title="…"`, is for the site."""
        rest = EVAL_INFO.sub(r"\g<rest>", info)
        rest = re.sub(r"""[\w-]+=("[^"]*"|'[^']*'|\S*)|\{.*\}""", "", rest)
        if info.lstrip().startswith("{"):  # A mode is then a class, among any others.
            return next((mode for mode in MODES if mode in re.findall(r"[\w-]+", rest)), "")
        words = rest.split()
        if words and (mode := " ".join(words)) not in MODES:
            raise self._error(f"unknown kind of block `eval {mode}`", line, suggest(mode, MODES))
        return "".join(words)

    def values(self, live: bool) -> Iterator[Inline]:
        """The parser gives no offsets within a line. So each possible value gets a numbered tag,
        and the tags that come out at the head of a code span or of our own span are the real ones.
        """
        maybe = list(_MAYBE_VALUE.finditer(self.text))
        numbers = iter(range(len(maybe)))
        tagged = _MAYBE_VALUE.sub(lambda found: f"{found[0]}{_TAG}{next(numbers)}{_TAG}", self.text)
        for token in reader().parse(tagged) if maybe else ():
            for child in token.children or ():
                if not (tag := _TAGGED.match(child.content)):
                    continue
                found = maybe[int(tag[1])]
                if child.type == "html_inline":
                    yield self._stored_value(found.start())
                elif child.type == "code_inline" and _FENCE_LINE.match(self.text, found.start()):
                    hint = "put an empty line above it, and indent it as far as its paragraph"
                    message = "Markdown reads this block as part of a sentence"
                    raise self._error(message, self._line_at(found.start()), hint)
                elif child.type == "code_inline" and found[1] and live:
                    yield from self._code_value(
                        found, re.sub(rf"{_TAG}\d+{_TAG}", "", child.content)
                    )

    def _code_value(self, opening: re.Match[str], code: str) -> Iterator[Inline]:
        closing = re.compile(f"(?<!`){opening[1]}(?!`)").search(self.text, opening.end())
        if closing and (expression := inline_expression(code)):
            yield Inline(self._value(expression, opening.end() + 1), opening.start(), closing.end())

    def _stored_value(self, start: int) -> Inline:
        if not (found := markers.IS_VALUE.match(self.text, start)):
            line = self._line_at(start)
            raise self._error("this stored value is damaged", line, "write it anew, as `eval …`")
        expression = unescape(re.sub(r"\s*[\r\n][\s>]*", " ", found[2]))
        return Inline(self._value(expression, found.start(2)), start, found.end())

    def _value(self, expression: str, offset: int) -> Value:
        line = self._line_at(offset)
        margin = offset - self.starts[line]
        return Value(SourceText(expression, self.name, self.first_line + line, margin))

    def _line_at(self, offset: int) -> int:
        return bisect_right(self.starts, offset) - 1

    def _error(self, message: str, line: int, hint: str) -> EvalspecError:
        text = self.text[self.starts[line] : self.ends[line]]
        return EvalspecError(message, whole_line(text, self.name, self.first_line + line), hint)


def whole_line(text: str, page: str, number: int) -> Span:
    """A line of a page, less its indentation."""
    return Span(SourceText(text, page, number), len(text) - len(text.lstrip()), len(text))


def _lines(token: Token) -> tuple[int, int]:
    """A block token's first and last line."""
    assert token.map
    return token.map[0], token.map[1] - 1
