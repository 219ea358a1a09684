"""The MkDocs plugin: `plugins: [evalspec]`."""
# mypy: allow-untyped-calls

import os
from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Any

from mkdocs.config import base, config_options
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.livereload import LiveReloadServer
from mkdocs.plugins import BasePlugin
from mkdocs.structure.files import Files
from mkdocs.structure.pages import Page

from evalspec.embed.page import page_folder, project_root, run_page
from evalspec.embed.rewrite import with_slots
from evalspec.embed.scan import Fence, scan
from evalspec.errors import EvalspecError


class EvalspecConfig(base.Config):
    root = config_options.Optional(config_options.Dir(exists=True))


class EvalspecPlugin(BasePlugin[EvalspecConfig]):
    """Runs each page's blocks, and fails the build on an error or a false `expect`."""

    def __init__(self) -> None:
        self._fillers: dict[str, Callable[[str], str]] = {}
        self._data_files: set[Path] = set()
        self._server: LiveReloadServer | None = None
        self._dirty = False

    def on_startup(self, *, command: str, dirty: bool) -> None:
        """Having this event also makes MkDocs keep one plugin through all rebuilds of `serve`."""
        self._dirty = dirty

    def on_files(self, files: Files, /, *, config: MkDocsConfig) -> None:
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

        markdown, self._fillers[page.file.src_uri] = with_slots(scanned, run, spec_html)
        return markdown

    def on_page_content(self, html: str, /, *, page: Page, **_: Any) -> str:
        return self._fillers.pop(page.file.src_uri, str)(html)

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
