"""A Markdown file that has been run, and the files that can be made from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import unified_diff
from functools import cached_property
from itertools import islice
from pathlib import Path

from evalspec.embed import missed, rewrite
from evalspec.embed.figures import FigureFiles
from evalspec.embed.page import Block, PageRun, page_folder, project_root, run_page
from evalspec.embed.scan import Fence, Page, scan
from evalspec.errors import EvalspecError, visible
from evalspec.outputs import write_files
from evalspec.syntax import decode
from evalspec.syntax.nodes import Spec
from evalspec.syntax.parser import with_broken_statements

_DIFF_LINES = 24
_BYTE_ORDER_MARKS = {b"\xef\xbb\xbf": "utf_8", b"\xff\xfe": "utf_16_le", b"\xfe\xff": "utf_16_be"}


@dataclass(frozen=True)
class Document:
    path: Path
    raw: bytes
    encoding: str
    page: Page

    @classmethod
    def read(cls, path: Path) -> "Document":
        raw = _read_bytes(path)
        text, encoding = decode(raw, str(path))
        page = scan(text.removeprefix("\ufeff"), str(path))
        missed.check(page)
        return cls(path, raw, encoding, page)

    @property
    def blocks(self) -> list[Block]:
        return [place.part for place in self.page.places if isinstance(place, Fence)]

    @cached_property
    def specs(self) -> list[Spec]:
        return [with_broken_statements(b.source) for b in self.blocks if b.mode != "norun"]

    def inputs(self) -> list[Path]:
        """The page, and the tables that it names."""
        folder = page_folder(self.path)
        return [self.path, *(folder / file for spec in self.specs for file in spec.files)]

    def run(
        self,
        root: Path | None,
        jobs: int | None,
        data: Sequence[tuple[str | None, Path]] = (),
        seed: int | None = None,
    ) -> PageRun:
        folder, root = page_folder(self.path), root or project_root(self.path)
        run = run_page(self.page.parts, folder, root, jobs, data, seed)
        if run.error:
            raise run.error
        return run

    def update(self, run: PageRun) -> bool:
        """Store the results in the page itself. Says whether its text changed."""
        figures = FigureFiles(self.path)
        content = self._encoded(rewrite.in_place(self.page, run, figures.link))
        if self._encoded(self.page.text) != self.raw:
            message = f"`{self.path}` cannot be saved again byte for byte as {self.encoding}"
            raise EvalspecError(message, hint="save it as UTF-8")
        if _read_bytes(self.path) != self.raw:
            message = f"`{self.path}` was edited while its blocks ran, and is left as it is"
            raise EvalspecError(message, hint="render it again")
        write_files({**figures.files, self.path: content})
        figures.remove_stale()
        return content != self.raw

    def as_left(self, failures: Sequence[EvalspecError]) -> list[EvalspecError]:
        """The same failures, at the lines to which `update` has moved their blocks."""
        pairs = zip(self.blocks, Document.read(self.path).blocks, strict=False)
        moved = {old.source: new.source for old, new in pairs}
        for each in failures:
            if each.span and each.span.source in moved:
                each.span = replace(each.span, source=moved[each.span.source])
        return list(failures)

    def staleness(self, run: PageRun) -> list[str]:
        """What `update` would change. A figure's bytes are not compared: they vary by version."""
        figures = FigureFiles(self.path)
        content = self._encoded(rewrite.in_place(self.page, run, figures.link))
        reasons = [f"{self.path}: the figure {path.name} is missing" for path in figures.missing()]
        if content != self.raw:
            old, new = (decode(raw, "")[0].splitlines() for raw in (self.raw, content))
            diff = list(islice(unified_diff(old, new, n=0, lineterm=""), 2, 2 + _DIFF_LINES))
            line = diff[0].split()[1].lstrip("-").partition(",")[0] if diff else 1
            reasons += [f"{self.path}:{line}: out of date", *(f"  {each}" for each in diff)]
        return [visible(reason) for reason in reasons]

    def to_markdown(self, run: PageRun, link: rewrite.Link | None) -> bytes:
        """Without `link`, figures are left out."""
        return self._encoded(rewrite.as_markdown(self.page, run, link))

    def _encoded(self, text: str) -> bytes:
        """Saved as the page was. What its encoding lacks becomes a character reference."""
        mark = next((mark for mark in _BYTE_ORDER_MARKS if self.raw.startswith(mark)), b"")
        return mark + text.encode(_BYTE_ORDER_MARKS.get(mark, self.encoding), "xmlcharrefreplace")


def _read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise EvalspecError(f"cannot read `{path}`: {error.strerror}") from None
