"""Text as each format must have it, so that what a user wrote stays text."""

import re

from markupsafe import Markup, escape

from evalspec.presentation.prose import pieces, plain, runs, with_backticks

# An underscore inside a word means nothing to Markdown; a sign at the start of a line may.
_MARKDOWN_SIGN = re.compile(
    r"[\\`*\[\]|$~#{}]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=\w):(?=[\w/])|(?<=www)\.|@"
)
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def html(value: object) -> Markup:
    if isinstance(value, Markup):
        return value
    parts = (_code(text) if is_name else escape(text) for text, is_name in runs(str(value)))
    return Markup().join(parts)


def _code(name: str) -> Markup:
    # A short formula reads badly when a line breaks inside it.
    whole = Markup(' class="evalspec-whole"' if " " in name and len(name) <= 22 else "")
    return Markup("<code{}>{}</code>").format(whole, Markup("<wbr>").join(pieces(name)))


def html_attribute(prose: str) -> Markup:
    return escape(plain(prose))


def markdown(value: object, in_table: bool = False) -> Markup:
    if isinstance(value, Markup):
        return value
    parts = (
        _code_span(text, in_table) if is_name else _markdown_text(text)
        for text, is_name in runs(str(value))
    )
    return Markup("".join(parts))


def markdown_cell(prose: str) -> Markup:
    return markdown(prose, in_table=True)


def markdown_attribute(prose: str) -> Markup:
    return markdown(plain(prose))


def text(value: object) -> Markup:
    return value if isinstance(value, Markup) else Markup(with_backticks(str(value)))


def fenced(code: str) -> Markup:
    fence = _backticks_around(code, least=3)
    return Markup(f"{fence}text\n{code}\n{fence}")


def _markdown_text(text: str) -> str:
    text = _MARKDOWN_SIGN.sub(r"\\\g<0>", text)
    return _LIST_NUMBER.sub(r"\1\\\2", text).translate(_ENTITIES)


def _code_span(text: str, in_table: bool) -> str:
    fence, gap = _backticks_around(text, least=1), " " * ("`" in text)
    return fence + gap + (text.replace("|", r"\|") if in_table else text) + gap + fence


def _backticks_around(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
