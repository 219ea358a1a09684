"""The Markdown that pages are read as: GitHub's, with the containers of MkDocs and MyST.

Our markers become tokens of their own. So a hidden block is still a fence, and a stored result is
one opaque token, whatever text from the data it holds.
"""

import re
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock

from evalspec.embed import markers

_FRONT_MATTER = re.compile(r"---[ \t]*\n[\w-]+:.*?\n(---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
# What follows the backticks of a block: `eval`, or as an attribute of MkDocs or Pandoc.
EVAL_INFO = re.compile(r"\s*(?:\.?eval(?![^\s{])|\{\s*\.eval(?![^\s}]))(?P<rest>.*)")
_EVAL_FENCE = re.compile(rf"(```+|~~~+){EVAL_INFO.pattern}")
_LABEL = re.compile(r"(:|\[\^[^\]]+\]:) +(?=\S)")
_HOLDS_MARKDOWN = re.compile(r"""<\w+\s([^<>]*\s)?markdown(=["']?(1|block)["']?)?(\s[^<>]*)?>""")
_INDENTED_CONTAINER = re.compile(r"""(!!!|\?\?\?\+?) *[\w"].*|===[!+]* +".*""")
_FENCED_CONTAINER = re.compile(
    r"(```+|~~~+)\s*\{(admonition|attention|caution|danger|error|hint|important|note|seealso|tip"
    r"|warning|card|container|div|dropdown|grid[\w-]*|margin|only|sidebar|tab[\w-]*|topic)\}.*"
)


@cache
def reader() -> MarkdownIt:
    """A parser that finds where things are. It renders nothing."""
    parser = MarkdownIt("commonmark").enable("table")
    containers = (_indented_container, _labelled_container, _fenced_container, _html_container)
    for rule in (_front_matter, _marker, *containers):
        ends = ["paragraph", "reference", "blockquote"]
        parser.block.ruler.before("table", rule.__name__, rule, {"alt": ends})
    return parser


def to_html(markdown: str) -> str:
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    parser.block.ruler.before("table", "front_matter", _front_matter)
    return parser.render(markdown)


def _line(state: StateBlock, line: int) -> str:
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]].rstrip()


def _opening(state: StateBlock, line: int) -> str:
    """The line's text, unless it is indented as code."""
    return "" if state.is_code_block(line) else _line(state, line)


def _front_matter(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    found = None if start else _FRONT_MATTER.match(state.src)
    if found and not silent:
        state.line = found[0].count("\n") + 1
    return bool(found)


def _marker(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    text = _opening(state, start)
    kinds = {"hide": markers.IS_HIDE, "unhide": markers.IS_UNHIDE, "result": markers.IS_RESULT}
    kind = next((kind for kind, pattern in kinds.items() if pattern.fullmatch(text)), None)
    if kind is None or silent:
        return kind is not None
    last = _end_of_result(state, start, end) if kind == "result" else start
    token = state.push("unended" if last is None else kind, "", 0)
    state.line = (last or start) + 1
    token.map = [start, state.line]
    return True


def _end_of_result(state: StateBlock, start: int, end: int) -> int | None:
    """Never a later result's end, for the author's own text lies between the two."""
    for line in range(start + 1, end):
        text = _line(state, line)
        if markers.IS_END.fullmatch(text):
            return line
        if markers.IS_RESULT.fullmatch(text) or _EVAL_FENCE.fullmatch(text):
            break
    return None


def _indented_container(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """An admonition or a tab of MkDocs, whose indented body would otherwise be read as code."""
    found = _INDENTED_CONTAINER.fullmatch(_opening(state, start))
    if found and not silent:
        outer, state.blkIndent = state.blkIndent, state.sCount[start] + 4
        _read_body(state, start + 1, end)
        state.blkIndent = outer
    return bool(found)


def _labelled_container(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A definition or a footnote, whose body starts beside its label and goes on indented."""
    found = _LABEL.match(_opening(state, start))
    if found and not silent:
        outer = state.blkIndent, state.tShift[start], state.sCount[start]
        state.tShift[start] += found.end()
        state.blkIndent = state.sCount[start] = state.sCount[start] + min(4, found.end())
        _read_body(state, start, end)
        state.blkIndent, state.tShift[start], state.sCount[start] = outer
    return bool(found)


def _html_container(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """`<div markdown>`, which would otherwise make HTML of the lines up to the next empty one."""
    found = _HOLDS_MARKDOWN.fullmatch(_opening(state, start))
    if found and not silent:
        state.line = start + 1
    return bool(found)


def _fenced_container(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A directive of MyST that holds Markdown, and not code."""
    found = _FENCED_CONTAINER.fullmatch(_opening(state, start))
    if found and not silent:
        closing = re.compile(f"{found[1]}+")
        closers = (n for n in range(start + 1, end) if closing.fullmatch(_line(state, n)))
        last = next(closers, end)
        outer, state.lineMax = state.lineMax, last
        _read_body(state, start + 1, last)
        state.line, state.lineMax = min(last + 1, end), outer
    return bool(found)


def _read_body(state: StateBlock, start: int, end: int) -> None:
    state.push("container_open", "", 1)
    state.line = start
    state.md.block.tokenize(state, start, end)
    state.push("container_close", "", -1)
