"""Running a page: its blocks and inline values, in order, as one spec."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from evalspec.errors import EvalspecError, SourceText
from evalspec.syntax import nodes, parse_value
from evalspec.syntax.parser import raise_if_nothing_to_plan, with_broken_statements

if TYPE_CHECKING:
    from evalspec.plan.rows.catalog import OutsideData
    from evalspec.report import Report
    from evalspec.session import Session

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
    """What a page gave. Blocks after its first mistake are checked, and not run."""

    reports: dict[Block, Report] = field(default_factory=dict)  # Of blocks that show something.
    values: dict[Value, str] = field(default_factory=dict)
    files: list[Path] = field(default_factory=list)  # The data files that it asked for.
    unused: list[str] = field(default_factory=list)  # Tables that it was given in vain.
    claims: int = 0
    mistakes: list[EvalspecError] = field(default_factory=list)

    @property
    def error(self) -> EvalspecError | None:
        """The first mistake, which lists the others."""
        return EvalspecError.first_of(self.mistakes) if self.mistakes else None

    @property
    def failures(self) -> list[EvalspecError]:
        """Each reason for a build to fail."""
        unmet = [each for report in self.reports.values() for each in false_claims(report)]
        return [*unmet, self.error] if self.error else unmet


def run_page(
    parts: Sequence[Block | Value],
    folder: Path,
    root: Path,
    jobs: int | None = None,
    data: OutsideData = None,
    seed: int | None = None,
) -> PageRun:
    """Run the parts in one session. Their paths start at `folder` and must stay within `root`."""
    run = PageRun()
    parts = [part for part in parts if isinstance(part, Value) or part.mode != "norun"]
    if not parts:
        return run
    with _collecting(run):
        specs = {p: with_broken_statements(p.source) for p in parts if isinstance(p, Block)}
        statements = [each for spec in specs.values() for each in spec.statements]
        raise_if_nothing_to_plan(statements)

        # Imported after parsing, so that a syntax error need not wait for pandas.
        from evalspec.session import Session

        is_sound = not any(isinstance(each, nodes.Broken) for each in statements)
        with Session(data, seed, jobs, folder=folder, root=root, notes_unused=False) as session:
            for part in parts:
                with _collecting(run):
                    if isinstance(part, Block):
                        should_run, is_sound = is_sound, False  # Unless the block ends well.
                        _take_block(run, session, part, specs[part], should_run)
                        is_sound = should_run
                    elif is_sound:
                        run.values[part] = session.value(part.source)
                    else:
                        parse_value(part.source)
            run.files, run.unused = list(session.files), session.catalog.unused_files
    return run


def _take_block(
    run: PageRun, session: Session, block: Block, spec: nodes.Spec, should_run: bool
) -> None:
    from evalspec.report import Report

    if not should_run:
        session.check(spec, block.folder)
        return
    findings = session.run(spec, block.folder)
    run.claims += sum(isinstance(each, nodes.Expect) for each in spec.statements)
    if findings.items or findings.title:
        run.reports[block] = Report(findings)


@contextmanager
def _collecting(run: PageRun) -> Iterator[None]:
    try:
        yield
    except EvalspecError as error:
        run.mistakes += [error, *error.others]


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
