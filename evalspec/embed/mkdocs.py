"""The MkDocs plugin: `plugins: [evalspec]`."""
# mypy: allow-untyped-calls

import os
import re
from html import escape
from pathlib import Path
from typing import Any

from markdown import Markdown
from mkdocs.config import base, config_options
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.livereload import LiveReloadServer
from mkdocs.plugins import BasePlugin
from mkdocs.structure.files import Files
from mkdocs.structure.pages import Page

from evalspec.embed import missed
from evalspec.embed.page import page_folder, project_root, run_page
from evalspec.embed.rewrite import Slots, with_slots
from evalspec.embed.scan import Fence, scan
from evalspec.embed.scan import Page as ScannedPage
from evalspec.errors import EvalspecError

_OUR_STYLE = re.compile(r"<style>\s*\.evalspec\b.*?</style>", re.DOTALL)


class EvalspecConfig(base.Config):
    root = config_options.Optional(config_options.Dir(exists=True))


class EvalspecPlugin(BasePlugin[EvalspecConfig]):
    """Runs each page's blocks, and fails the build on an error or a false `expect`."""

    def __init__(self) -> None:
        self._slots = Slots()
        self._data_files: set[Path] = set()
        self._server: LiveReloadServer | None = None
        self._dirty = False

    def on_startup(self, *, command: str, dirty: bool) -> None:
        """Having this event also makes MkDocs keep one plugin through all rebuilds of `serve`."""
        self._dirty = dirty

    def on_files(self, files: Files, /, *, config: MkDocsConfig) -> None:
        self._slots = Slots()
        for file in files.documentation_pages() if self._dirty else ():
            # A dirty build skips unedited pages, but their data may have changed.
            if b"eval" in file.content_bytes:
                file.is_modified = lambda: True  # type: ignore[method-assign]

    def on_page_markdown(
        self, markdown: str, /, *, page: Page, config: MkDocsConfig, files: Files
    ) -> str:
        path = Path(page.file.abs_src_path or Path(config.docs_dir, page.file.src_uri))
        site = Path(config.config_file_path or config.docs_dir).absolute().parent
        root = Path(self.config.root) if self.config.root else project_root(path, site)
        # MkDocs has already taken off the front matter.
        skipped = max(0, page.file.content_string.count("\n") - markdown.count("\n"))
        try:
            scanned = scan(markdown, Path(os.path.relpath(path, site)).as_posix(), 1 + skipped)
            _refuse_missed_blocks(scanned, config)
        except EvalspecError as error:
            raise PluginError(str(error)) from None
        run = run_page(scanned.parts, page_folder(path), root)
        self._watch(set(run.files) - self._data_files)
        if run.failures:
            raise PluginError("\n".join(map(str, run.failures)))

        def spec_html(fence: Fence) -> str | None:
            """Only SuperFences can show a fence that is within a list, a quote or a box."""
            if not fence.indent or "pymdownx.superfences" in config.markdown_extensions:
                return None
            return f'<pre><code class="language-eval">{escape(fence.part.source.text)}</code></pre>'

        return with_slots(scanned, run, self._slots, spec_html)

    def on_page_content(self, html: str, /, **_: Any) -> str:
        """Results go in now, to be searchable. Their style waits, or it too would be indexed."""
        html = self._slots.fill(html)
        styles = dict.fromkeys(_OUR_STYLE.findall(html))
        return _OUR_STYLE.sub("", html) + "".join(f"<!--{self._slots.add(s)}-->" for s in styles)

    def on_post_page(self, output: str, /, **_: Any) -> str:
        """This also fills another page's slots, as in the excerpts of a blog."""
        return self._slots.fill(output)

    def on_serve(self, server: LiveReloadServer, /, **_: Any) -> None:
        self._server = server
        self._watch(self._data_files)

    def on_shutdown(self) -> None:
        self._server = None
        self._data_files = set()

    def _watch(self, files: set[Path]) -> None:
        self._data_files |= files
        for file in files:
            # The watch of a file that is not there yet would never fire.
            watched = file if file.exists() else file.parent
            if self._server and watched.exists():
                self._server.watch(str(watched), recursive=False)


def _refuse_missed_blocks(page: ScannedPage, config: MkDocsConfig) -> None:
    def host() -> Markdown:
        return Markdown(extensions=config.markdown_extensions, extension_configs=config.mdx_configs)

    missed.check(page)
    missed.check_against_host(page, lambda text: host().convert(text))
    if "8<" in page.text and "snippet" in (steps := host().preprocessors):
        missed.check_included(page, steps["snippet"].run)
