"""Refuses a page where something looks like one of our blocks and would not be run."""

import re
from collections.abc import Callable, Collection, Iterator

from markdown_it.token import Token

from evalspec.embed.dialect import reader
from evalspec.embed.scan import Fence, Page, whole_line
from evalspec.errors import EvalspecError

# A fence's first line, after the marks of any containers, in each spelling of our language.
_OPENING = re.compile(
    r"(?:[ \t>:*+-]|\d+[.)]|\[\^[^\]]+\]:)*(?:```+|~~~+|:::+(?=\s*\{))[ \t]*"
    r"(?:\.|\{[ \t]*\.?|\{[^}`]*\s\.)?(?P<word>(?<=\{)evalspec|eval)(?![\w-])[^`]*",
    re.IGNORECASE,
)
_DIRECTIVE = re.compile(r"\{([\w:-]+)\}")
_HOLDS_CODE = re.compile(r"code.*|sourcecode|raw|eval-rst|parsed-literal|.*example")
_QUOTING = re.compile(r"<!--.*?(-->|\Z)|<(pre|script|textarea)\b.*?(</\2>|\Z)", re.DOTALL)
_SPELLING = "open it with ```eval to run it, or with ```evalspec only to show it"
_PLACE = "put an empty line above it, and indent it as far as its paragraph, or not at all"
_PROBE = "evalspecprobe"


def check(page: Page, directives: Collection[str] = ()) -> None:
    """`directives` are those that the host runs. Such a host also sees into all the others."""
    mistakes = []
    for line, found, token in _others(page):
        is_hosts = any(f"{{{name}}}" in found[0] for name in directives)
        if token and not is_hosts and (hint := _way_out(token, line, bool(directives))):
            mistakes.append(_not_run(page, line, _SPELLING if "{" in found[0] else hint))
    if mistakes:
        raise EvalspecError.first_of(mistakes)


def _way_out(token: Token, line: int, host_sees_directives: bool) -> str | None:
    """None where the line is only quoted."""
    assert token.map
    if token.type == "fence" and line == token.map[0]:
        return _SPELLING
    if token.type == "fence":
        directive = None if host_sees_directives else _DIRECTIVE.match(token.info.strip())
        is_markdown = directive and not _HOLDS_CODE.fullmatch(directive[1])
        return "move it out of this directive" if is_markdown else None
    return _PLACE if token.type in ("inline", "html_block") else None


def check_against_host(page: Page, convert: Callable[[str], str]) -> None:
    """For a host that reads Markdown in its own way, and so may see a fence where we see code.

    Each opening that we do not run gets a tag for its language. One that the host takes for a
    fence is then absent from the text of its HTML.
    """
    lines, openings = _lines(page), {line: found for line, found, _ in _others(page)}
    if not openings:
        return
    for line, found in openings.items():
        before, after = lines[line][: found.start("word")], lines[line][found.end("word") :]
        lines[line] = f"{before}{_PROBE}{line}x{after}"
    text = re.sub(r"<[^<>]*>", "", convert("\n".join(lines)))
    if shown := [line for line in openings if f"{_PROBE}{line}x" not in text]:
        raise EvalspecError.first_of([_not_run(page, line, _PLACE) for line in shown])


def check_included(page: Page, include: Callable[[list[str]], list[str]]) -> None:
    """`include` gives the lines once the host has brought in other files."""
    lines = _lines(page)
    if _count(include(lines)) > _count(lines):
        line = next(at for at, text in enumerate(lines) if "8<" in text)
        hint = "move the block into the page, or open it with ```evalspec only to show it"
        raise _not_run(page, line, hint, "a block that this page includes would not be run")


def _count(lines: list[str]) -> int:
    return sum(bool(_OPENING.fullmatch(line)) for line in lines)


def _lines(page: Page) -> list[str]:
    return re.split(r"\r\n|\r|\n", page.text)


def _others(page: Page) -> Iterator[tuple[int, re.Match[str], Token | None]]:
    """Each opening that is not a block's: its line from 0, its text, and what it is part of."""
    ours = {each.part.source.first_line - 1 for each in page.places if isinstance(each, Fence)}
    openings = {
        line: found
        for line, text in enumerate(_lines(page))
        if (found := _OPENING.fullmatch(text)) and page.first_line + line not in ours
    }
    tokens = reader().parse(page.text) if openings else []
    innermost = {line: each for each in tokens if each.map for line in range(*each.map)}
    for line, found in openings.items():
        if not _is_quoted_in_html(innermost.get(line), line):
            yield line, found, innermost.get(line)


def _is_quoted_in_html(token: Token | None, line: int) -> bool:
    if token is None or token.type != "html_block" or not token.map:
        return False
    at = len("\n".join(token.content.split("\n")[: line - token.map[0]]))
    return any(each.start() <= at < each.end() for each in _QUOTING.finditer(token.content))


def _not_run(
    page: Page, line: int, hint: str, message: str = "this block would not be run"
) -> EvalspecError:
    span = whole_line(_lines(page)[line], page.name, page.first_line + line)
    return EvalspecError(message, span, hint)
