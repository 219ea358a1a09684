"""A Markdown page with its results put in. Every other character stays as it was."""

import re
import secrets
from collections.abc import Callable, Sequence

from evalspec.embed import markers
from evalspec.embed.page import PageRun
from evalspec.embed.scan import Fence, Inline, Page
from evalspec.errors import EvalspecError, Span, visible

Link = Callable[[str], str]  # Takes a figure's SVG, and gives the address for the page to show.

# Entities, since Markdown's dialects disagree on what a backslash escapes.
_MARKUP = re.compile(r"[\\`*\[\]<>&$|~{}^@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)")


def in_place(page: Page, run: PageRun, link: Link) -> str:
    """With markers, by which a later run finds and replaces what this one wrote."""

    def block(fence: Fence) -> str:
        text = _hidden(fence) if fence.part.mode == "hide" else fence.text
        if not (result := _result_lines(fence, run, link)):
            return text
        return text + _continued(fence, ["", markers.RESULT, "", *result, "", markers.END])

    def value(inline: Inline) -> str:
        return markers.stored_value(inline.part.source.text, _as_text(run.values[inline.part]))

    return _edited(page, block, value)


def as_markdown(page: Page, run: PageRun, link: Link | None) -> str:
    """A finished copy, with no markers."""
    return _finished(page, run, lambda fence: _result_lines(fence, run, link), lambda f: f.text)


class Slots:
    """Plain words that stand for HTML while another program converts the Markdown round them."""

    def __init__(self) -> None:
        self._stem = f"evalspec{secrets.token_hex(8)}n"
        self._html: list[str] = []

    def add(self, html: str) -> str:
        self._html.append(html)
        return f"{self._stem}{len(self._html) - 1}x"

    def fill(self, html: str) -> str:
        """A slot may have become a paragraph, or have been put in a comment to hide it."""
        word = rf"{self._stem}(\d+)x"
        pattern = f"<p>{word}</p>|<!--{word}-->|{word}"
        return re.sub(pattern, lambda found: self._html[int(found[found.lastindex or 0])], html)


def with_slots(
    page: Page, run: PageRun, slots: Slots, spec_html: Callable[[Fence], str | None]
) -> str:
    """Markdown that is to become HTML, with a slot for each result.

    `spec_html` gives the HTML that shows a block's spec, or None to leave it as a fence.
    """

    def result(fence: Fence) -> list[str]:
        report, prefix = run.reports.get(fence.part), f"evalspec-{fence.part.source.first_line}"
        return [slots.add(report.html_fragment(prefix))] if report else []

    def spec(fence: Fence) -> str:
        if html := spec_html(fence):
            return slots.add(html)
        return re.sub(r"\A([^\r\n]*?eval)[^\S\r\n]+\.?norun\b", r"\1", fence.text)

    return _finished(page, run, result, spec)


def for_myst(page: Page) -> str:
    """Blocks as `evalspec` directives, and nothing stored. Every line keeps its number."""

    def block(fence: Fence) -> str:
        opening = re.match(r"(`+|~+)[^\r\n]*", fence.text)
        assert opening
        stored = page.text[fence.start + len(fence.before) + len(fence.text) : fence.end]
        directive = f"{opening[1]}{{evalspec}} {fence.part.mode}{fence.text[opening.end() :]}"
        before = re.sub(r"\A[^\r\n]*", "", fence.before)
        return before + directive + _blanked(stored, fence.indent)

    def value(inline: Inline) -> str:
        written, expression = page.text[inline.start : inline.end], inline.part.source.text
        ticks = "`" * (expression.count("`") + 1)
        return written if written[0] == "`" else f"{ticks} eval {expression} {ticks}"

    return _edited(page, block, value, lambda lines: _blanked(lines, ""))


def _finished(
    page: Page, run: PageRun, result: Callable[[Fence], list[str]], spec: Callable[[Fence], str]
) -> str:
    def block(fence: Fence) -> str:
        shown = "" if fence.part.mode == "hide" else spec(fence)
        lines = result(fence)
        if shown.startswith(("```", "~~~")):
            return shown + _continued(fence, ["", *lines, ""]) if lines else shown
        lines = [shown, "", *lines] if shown else lines or [""]
        # Unlike a fence, text would join a paragraph just above it, or just below.
        lines = lines if fence.lead.strip("> \t") else ["", *lines]
        return lines[0] + _continued(fence, [*lines[1:], ""])

    return _edited(page, block, lambda inline: _as_text(run.values[inline.part]))


def _edited(
    page: Page,
    block: Callable[[Fence], str],
    value: Callable[[Inline], str],
    leftover: Callable[[str], str] = lambda lines: "",
) -> str:
    pieces, at = [], 0
    for place in page.places:
        pieces.append(page.text[at : place.start])
        if isinstance(place, Fence):
            pieces.append(block(place))
        elif isinstance(place, Inline):
            pieces.append(value(place))
        else:
            pieces.append(leftover(page.text[place.start : place.end]))
        at = place.end
    return "".join([*pieces, page.text[at:]])


def _result_lines(fence: Fence, run: PageRun, link: Link | None) -> list[str]:
    report = run.reports.get(fence.part)
    markdown = report.markdown_fragment(link).strip("\n") if report else ""
    return markdown.split("\n") if markdown else []


def _hidden(fence: Fence) -> str:
    """The fence inside a comment, where GitHub does not show it."""
    source = fence.part.source
    if found := re.search("--!?>", source.text):
        message = f"a hidden block is stored in a comment, which `{found[0]}` would end"
        raise EvalspecError(message, Span(source, *found.span()), "write `->` or `→` instead")
    return markers.HIDE + _continued(fence, [fence.text, markers.UNHIDE])


def _continued(fence: Fence, lines: Sequence[str]) -> str:
    """Further lines, within the fence's list or quote."""
    indented = (fence.indent + line if line else fence.indent.rstrip() for line in lines)
    return "".join(fence.newline + line for line in indented)


def _blanked(lines: str, indent: str) -> str:
    return re.sub(r"[^\r\n]+", lambda _: indent.rstrip(), lines)


def _as_text(text: str) -> str:
    return _MARKUP.sub(lambda found: f"&#{ord(found[0])};", visible(text))
