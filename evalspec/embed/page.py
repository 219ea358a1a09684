"""Running a page: its blocks and inline values, in order, as one spec."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from evalspec.errors import EvalspecError, SourceText
from evalspec.syntax import parse

if TYPE_CHECKING:
    from evalspec.report import Report

MODES = ("hide", "norun")
_INLINE_VALUE = re.compile(r"eval\s+(\S.*)", re.DOTALL)


@dataclass(frozen=True, eq=False)
class Block:
    source: SourceText
    mode: str = ""  # One of MODES, or nothing for a spec above its result.
    folder: Path | None = None  # What its paths are relative to, if not the page's folder.


@dataclass(frozen=True, eq=False)
class Value:
    source: SourceText


@dataclass
class PageRun:
    """What a page gave, up to its first error."""

    reports: dict[Block, Report] = field(default_factory=dict)  # Of blocks that show something.
    values: dict[Value, str] = field(default_factory=dict)
    files: list[Path] = field(default_factory=list)  # The data files that it asked for.
    error: EvalspecError | None = None

    @property
    def failures(self) -> list[EvalspecError]:
        """Each reason for a build to fail."""
        unmet = [each for report in self.reports.values() for each in false_claims(report)]
        return [*unmet, self.error] if self.error else unmet


def run_page(
    parts: Sequence[Block | Value], folder: Path, root: Path, jobs: int | None = None
) -> PageRun:
    """Run the parts in one session. Their paths start at `folder` and must stay within `root`."""
    run = PageRun()
    try:
        if any(isinstance(part, Value) or part.mode != "norun" for part in parts):
            _run_into(run, parts, folder, root, jobs)
    except EvalspecError as error:
        run.error = error
    return run


def _run_into(
    run: PageRun, parts: Sequence[Block | Value], folder: Path, root: Path, jobs: int | None
) -> None:
    blocks = [part for part in parts if isinstance(part, Block) and part.mode != "norun"]
    specs = {block: parse(block.source) for block in blocks}

    # Imported after parsing, so that a syntax error does not wait for pandas.
    from evalspec.report import Report
    from evalspec.session import Session

    with Session(jobs=jobs, folder=folder, root=root) as session:
        try:
            for part in parts:
                if isinstance(part, Value):
                    run.values[part] = session.value(part.source)
                elif part in specs:
                    findings = session.run(specs[part], part.folder)
                    if findings.items or findings.title:
                        run.reports[part] = Report(findings)
        finally:
            run.files = list(session.files)


def false_claims(report: Report) -> list[EvalspecError]:
    """A message for each `expect` that does not hold, with its place and the values found."""
    return [
        EvalspecError(f"expected `{each.claim}`, but {each.found}", each.span)
        for each in report.unmet
    ]


def inline_expression(code: str) -> str | None:
    """`cv` for the code span `eval cv`. A span that only names a kind of block is no value."""
    found = _INLINE_VALUE.fullmatch(code.strip())
    return found[1] if found and found[1] not in MODES else None


def project_root(page: Path, site: Path | None = None) -> Path:
    """The page's git repository, else the working folder, or the `site` if that is elsewhere."""
    folders = Path(os.path.realpath(page.parent), page.name).parents
    for folder in folders:
        if (folder / ".git").exists():
            return folder
    return site if site and Path.cwd().resolve() not in folders else Path.cwd()


def page_folder(page: Path) -> Path:
    """What a page's paths are relative to. A link to a README means the same as the README."""
    return page.resolve().parent if page.is_symlink() else page.parent
