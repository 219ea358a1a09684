"""The figures' files beside a Markdown or LaTeX file, neither of which can hold one."""

import re
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from evalspec.embed import markers
from evalspec.errors import EvalspecError


class FigureFiles:
    """`guide.md` owns `guide.eval-1.svg` and so on, but only those that carry our marker."""

    def __init__(self, page: Path, suffix: Literal[".svg", ".pdf"] = ".svg") -> None:
        self._page = page.resolve() if page.is_symlink() else page
        self._stem, self._suffix = self._page.stem, suffix
        if suffix == ".pdf":  # TeX would read other signs in a file's name as its own.
            self._stem = re.sub(r"[^\w.-]", lambda m: f"-{ord(m[0]):x}", self._stem, flags=re.ASCII)
        self.files: dict[Path, bytes] = {}

    def link(self, svg: str) -> str:
        """Take a figure, to be written later, and give its address from the page."""
        name = self._take(f"{svg.rstrip()}\n{markers.FIGURE}\n".encode())
        return quote(name, errors="surrogateescape")

    def link_pdf(self, pdf: bytes) -> str:
        return self._take(pdf + f"%{markers.FIGURE}\n".encode())

    def _take(self, content: bytes) -> str:
        path = self._page.with_name(f"{self._stem}.eval-{len(self.files) + 1}{self._suffix}")
        if (path.exists() or path.is_symlink()) and not _is_ours(path):
            message = f"cannot write the figure `{path}`: another file has that name"
            raise EvalspecError(message, hint="rename that file")
        self.files[path] = content
        return path.name

    def missing(self) -> list[Path]:
        return [path for path in self.files if not path.exists()]

    def remove_stale(self) -> None:
        """Delete the figures of earlier runs that the page no longer shows."""
        name = re.compile(rf"{re.escape(self._stem)}\.eval-\d+{re.escape(self._suffix)}")
        for path in self._page.parent.iterdir():
            if name.fullmatch(path.name) and path not in self.files and _is_ours(path):
                path.unlink()


def _is_ours(path: Path) -> bool:
    regular = path.is_file() and not path.is_symlink()
    return regular and bool(markers.IS_FIGURE.search(path.read_bytes()))
