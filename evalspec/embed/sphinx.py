"""The Sphinx extension, for reST and MyST: `extensions = ["evalspec.embed.sphinx"]`."""

import hashlib
import linecache
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from docutils import nodes
from docutils.parsers.rst import directives
from docutils.utils import get_source_line
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.transforms import SphinxTransform
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective
from sphinx.util.typing import ExtensionMetadata, OptionSpec

from evalspec import __version__
from evalspec.embed import missed, page
from evalspec.embed.page import Block, PageRun, Value
from evalspec.embed.rewrite import for_myst
from evalspec.embed.scan import scan
from evalspec.errors import EvalspecError, SourceText, Span, pointing_at
from evalspec.syntax import read_source

_logger = logging.getLogger(__name__)
_MISTYPED_DIRECTIVE = re.compile(r"evalspec *(::|:? *\n|: +\S+\.eval\b)")


@dataclass
class _Record:
    """What an incremental build must remember of a page."""

    digests: dict[Path, str | None] = field(default_factory=dict)
    failed: bool = False
    version: str = __version__

    def outdated(self) -> bool:
        # Sphinx's own dependencies go by age, and so miss a file replaced by an older one.
        changed = any(_digest(path) != digest for path, digest in self.digests.items())
        return self.failed or changed or self.version != __version__


class _Pending(nodes.Element):
    """Holds a block until the whole page has been read."""


class _Directive(SphinxDirective):
    """Takes a spec as its content, or a file as its argument."""

    has_content = True
    optional_arguments = 1
    final_argument_whitespace = True
    option_spec: ClassVar[OptionSpec] = dict.fromkeys(page.MODES, directives.flag)

    def run(self) -> list[nodes.Node]:
        try:
            return [_Pending(part=self._block())]
        except EvalspecError as error:
            _fail(self.env, error)
            return []

    def _block(self) -> Block:
        path, line = self.get_source_info()
        argument = self.arguments[0].strip() if self.arguments else ""
        mode = next((each for each in page.MODES if each in self.options or each == argument), "")
        folder = page.page_folder(Path(path if Path(path or "").is_file() else _path(self.env)))
        if argument in ("", *page.MODES):
            return Block(_located("\n".join(self.content), path, line), mode, folder)

        file, named = folder / argument, _located(argument, path, line)
        with pointing_at(Span(named, 0, len(argument))):
            if self.content:
                raise EvalspecError("this has both a file and a spec", hint="keep one of the two")
            if not file.resolve().is_relative_to(root := _root(self.env).resolve()):
                hint = "move it there, or set `evalspec_root` in conf.py"
                raise EvalspecError(f"`{argument}` is outside the project, `{root}`", hint=hint)
            _record(self.env).digests[file] = _digest(file)
            return Block(read_source(file), mode, file.parent)


class _RunPage(SphinxTransform):
    default_priority = 200  # Before titles are collected and quotes are curled.

    def apply(self, **_: Any) -> None:
        self._refuse_missed_blocks()
        places = dict(self._places())
        if not places:
            return
        run = page.run_page(list(places), page.page_folder(_path(self.env)), _root(self.env))
        _record(self.env).digests.update({file: _digest(file) for file in run.files})
        for failure in run.failures:
            _fail(self.env, failure)
        for part, node in places.items():
            if isinstance(part, Block):
                node.parent.replace(node, list(self._shown(part, run)))
            elif part in run.values:
                node.parent.replace(
                    node, nodes.inline("", run.values[part], support_smartquotes=False)
                )

    def _refuse_missed_blocks(self) -> None:
        """Fences within a directive that might hold code are not looked for."""
        for node in self.document.findall(nodes.literal_block):
            # Of the two that make such nodes, only `code-block` sets `highlight_args`.
            if node.get("language") == "eval" and "highlight_args" not in node:
                self._refuse(node, "eval", "within this directive, write ```{evalspec}")
        for comment in self.document.findall(nodes.comment):
            if _MISTYPED_DIRECTIVE.match(comment.astext()):
                self._refuse(comment, "evalspec", "reST reads it as a comment: write `evalspec::`")

    def _refuse(self, node: nodes.Element, word: str, hint: str) -> None:
        path, line = get_source_line(node)
        if isinstance(node, nodes.comment):  # Its line may be its last.
            line = max(1, (line or 1) - node.astext().count("\n") - 1)
        span = Span(_located(word, path, line), 0, len(word))
        _fail(self.env, EvalspecError("this block was not run", span, hint))

    def _places(self) -> Iterator[tuple[Block | Value, nodes.Element]]:
        live = any(node["part"].mode != "norun" for node in self.document.findall(_Pending))
        for node in self.document.findall(nodes.Element):
            if isinstance(node, _Pending):
                yield node["part"], node
            elif live and (expression := _inline_expression(node)):
                yield Value(_located(expression, *get_source_line(node))), node

    def _shown(self, block: Block, run: PageRun) -> Iterator[nodes.Node]:
        if block.mode != "hide":
            spec = block.source.text.rstrip()
            yield nodes.literal_block(spec, spec, language="evalspec")
        if report := run.reports.get(block):
            # A single-page build joins all documents, so ids must differ between them too.
            name = hashlib.sha256(self.env.docname.encode()).hexdigest()[:6]
            prefix = f"evalspec-{name}-{self.env.new_serialno('evalspec')}"
            yield nodes.raw("", report.html_fragment(prefix), format="html")
            text = report.to_text()
            yield addnodes.only(
                "", nodes.literal_block(text, text, language="none"), expr="not html"
            )


def _inline_expression(node: nodes.Element) -> str | None:
    """In reST, single backticks make a title reference and double ones a literal."""
    is_code = isinstance(node, nodes.literal | nodes.title_reference)
    return page.inline_expression(node.astext().replace("\n", " ")) if is_code else None


def _located(text: str, path: str | None, line: int | None) -> SourceText:
    """The text's place in its file. Sphinx knows only where its directive or paragraph starts."""
    path, line = os.fspath(path or "<page>"), line or 1
    linecache.checkcache(path)
    first = text.partition("\n")[0].strip()
    for number, written in enumerate(linecache.getlines(path)[line - 1 :], line):
        if first in written:
            return SourceText(text, path, number, written.rindex(first))
    return SourceText(text, path, line)


def _read_markdown(app: Sphinx, path: Path, content: list[str]) -> None:
    if path.suffix == ".md" or app.config.source_suffix.get(path.suffix) == "markdown":
        try:
            scanned = scan(content[0], str(app.srcdir / path))
            content[0] = for_myst(scanned)
            # MyST-NB has a directive `eval` of its own.
            missed.check(scanned, ["evalspec", *["eval"] * ("myst_nb" in app.extensions)])
        except EvalspecError as error:
            _fail(app.env, error)


def _path(env: BuildEnvironment) -> Path:
    return Path(env.doc2path(env.docname))


def _root(env: BuildEnvironment) -> Path:
    if env.config.evalspec_root:
        return Path(env.config.evalspec_root)
    return page.project_root(_path(env), Path(env.srcdir))


def _digest(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def _records(env: BuildEnvironment) -> dict[str, _Record]:
    return vars(env).setdefault("evalspec_records", {})


def _record(env: BuildEnvironment) -> _Record:
    return _records(env).setdefault(env.docname, _Record())


def _fail(env: BuildEnvironment, error: EvalspecError) -> None:
    """Raising would stop at the first page, with a traceback and a plea to report it."""
    _logger.error("%s", error)
    _record(env).failed = True


def _on_config(app: Sphinx, config: Any) -> None:
    if config.evalspec_root:
        config.evalspec_root = str(Path(app.confdir, config.evalspec_root).resolve())


def _on_source(app: Sphinx, docname: str, content: list[str]) -> None:
    _read_markdown(app, Path(app.env.doc2path(docname, False)), content)


def _on_include(app: Sphinx, path: Path, parent: str, content: list[str]) -> None:
    _read_markdown(app, path, content)


def _on_outdated(app: Sphinx, env: BuildEnvironment, *_: set[str]) -> list[str]:
    return [name for name, record in _records(env).items() if record.outdated()]


def _on_purge(app: Sphinx, env: BuildEnvironment, docname: str) -> None:
    _records(env).pop(docname, None)


def _on_merge(app: Sphinx, env: BuildEnvironment, names: set[str], other: BuildEnvironment) -> None:
    _records(env).update({name: each for name, each in _records(other).items() if name in names})


def _on_updated(app: Sphinx, env: BuildEnvironment) -> None:
    if any(record.failed for record in _records(env).values()):
        app.statuscode = 1


def setup(app: Sphinx) -> ExtensionMetadata:
    app.add_config_value("evalspec_root", None, "env", (str, Path))
    app.add_directive("evalspec", _Directive)
    app.add_transform(_RunPage)
    app.connect("config-inited", _on_config)
    app.connect("source-read", _on_source)
    app.connect("include-read", _on_include)
    app.connect("env-get-outdated", _on_outdated)
    app.connect("env-purge-doc", _on_purge)
    app.connect("env-merge-info", _on_merge)
    app.connect("env-updated", _on_updated)
    return {"version": __version__, "env_version": 1, "parallel_read_safe": True}
