"""Blocks through Jinja2 templates: ours, or those of a user's folder that replace them."""

import traceback
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, Literal, TypeAlias

import pygments
from jinja2 import (
    BaseLoader,
    ChoiceLoader,
    Environment,
    FileSystemLoader,
    PackageLoader,
    StrictUndefined,
    TemplateNotFound,
    TemplateSyntaxError,
)
from jinja2.sandbox import SandboxedEnvironment
from markupsafe import Markup
from pygments.formatters.html import HtmlFormatter

from evalspec.errors import EvalspecError, SourceText, Span, suggest
from evalspec.report import escaping, latex
from evalspec.report.lexer import EvalspecLexer

Format: TypeAlias = Literal["html", "md", "tex", "txt"]
_PAGE_TEMPLATE = "document.html.j2"  # Of `evalspec render`, and so of no report.


def highlighted(spec: str) -> Markup:
    formatter: HtmlFormatter[str] = HtmlFormatter(nowrap=True, classprefix="evalspec-")
    return Markup(pygments.highlight(spec, EvalspecLexer(), formatter).rstrip("\n"))


def _conventions(format: Format) -> tuple[Callable[[object], Markup], dict[str, Any]]:
    """What every printed value goes through, and the format's filters."""
    if format == "html":
        return escaping.html, {"plain": escaping.html_attribute, "highlight": highlighted}
    if format == "md":
        filters = {"plain": escaping.markdown_attribute, "cell": escaping.markdown_cell}
        return escaping.markdown, filters | {"fenced": escaping.fenced}
    if format == "tex":
        own = latex.braced, latex.wrapped, latex.figure_in, latex.listing, latex.stand_ins
        return latex.escaped, {each.__name__: each for each in own}
    from evalspec.report import terminal

    return escaping.text, {"wrap": terminal.wrap, "grid": terminal.grid}


def render(stem: str, format: Format, templates: str | Path | None, **values: object) -> str:
    template = f"{stem}.{format}.j2"
    if templates is None:
        return _our_environment(format).get_template(template).render(values)
    folder = Path(templates)
    check_templates(folder)
    loader = ChoiceLoader([FileSystemLoader(folder, encoding="utf-8-sig"), _our_templates()])
    try:
        return _environment(format, loader).get_template(template).render(values)
    except EvalspecError:
        raise
    except Exception as error:
        # A template can raise anything that an expression can, such as ZeroDivisionError.
        span = _place(error, folder)
        if span is None:
            raise
        missing = "there is no template " if isinstance(error, TemplateNotFound) else ""
        reason = error.message if isinstance(error, TemplateSyntaxError) else error
        hint = "the manual's page on reports lists the values that each template receives"
        raise EvalspecError(f"this template fails: {missing}{reason}", span, hint) from None


def check_templates(folder: Path) -> None:
    """Refuse a folder that is missing or has a file that replaces none of our templates."""
    ours = _our_templates().list_templates()
    ours = [name for name in ours if name.endswith(".j2") and name != _PAGE_TEMPLATE]
    try:
        files = sorted(each for each in folder.iterdir() if not each.name.startswith("."))
        for file in files:
            if file.name not in ours:
                hint = suggest(file.name, ours, "the templates are")
                raise EvalspecError(f"`{file}` replaces no template", hint=hint)
            file.read_text(encoding="utf-8")
    except OSError as error:
        message = f"cannot read the templates at `{error.filename}`: {error.strerror}"
        hint = "give a folder of `.j2` files"
        if folder.suffix in (".html", ".md", ".tex"):
            hint = "this method returns a string: save it with `Path(…).write_text(…)`"
        raise EvalspecError(message, hint=hint) from None
    except UnicodeDecodeError:
        raise EvalspecError(f"`{file}` is not UTF-8 text", hint="save it as UTF-8") from None


def _place(error: Exception, folder: Path) -> Span | None:
    """The last line of a user's template that ran before the error."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if Path(frame.filename).parent.resolve() == folder.resolve() and frame.filename.endswith(
            ".j2"
        ):
            text = Path(frame.filename).read_text(encoding="utf-8-sig")
            lines = text.split("\n")[: frame.lineno]
            end = len("\n".join(lines))
            return Span(SourceText(text, frame.filename), end - len(lines[-1].lstrip()), end)
    return None


@cache
def _our_templates() -> BaseLoader:
    return PackageLoader("evalspec.templates", "")


@cache
def _our_environment(format: Format) -> Environment:
    return _environment(format, _our_templates())


def _environment(format: Format, loader: BaseLoader) -> Environment:
    # `finalize` escapes for the format and returns Markup, which HTML's escaping then lets pass.
    finalize, filters = _conventions(format)
    environment = SandboxedEnvironment(
        loader=loader,
        autoescape=True,
        finalize=finalize,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(filters)
    return environment
