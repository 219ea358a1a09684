"""`evalspec run` and `evalspec check`."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, cast

from evalspec.cli.ahead import start_ahead
from evalspec.cli.status import MISTAKE, OK, UNMET
from evalspec.cli.streams import complain, emit_text, tell, wants_color
from evalspec.embed.figures import FigureFiles
from evalspec.embed.page import false_claims
from evalspec.errors import EvalspecError, SourceText, visible
from evalspec.outputs import check_output, write_files
from evalspec.syntax import parse_past_mistakes, read_source

if TYPE_CHECKING:
    from evalspec.report import Report
    from evalspec.syntax.nodes import Spec

FORMATS = {
    ".html": "html",
    ".htm": "html",
    ".md": "markdown",
    ".markdown": "markdown",
    ".json": "json",
    ".txt": "text",
    ".tex": "latex",
    ".docx": "word",
    ".csv": "csv",
}
_FIGURE_SUFFIXES: dict[str, Literal[".svg", ".pdf"]] = {"markdown": ".svg", "latex": ".pdf"}
_TABLE_SUFFIXES = (".csv", ".tsv", ".gz", ".xlsx", ".parquet", ".dta")
_NAMED_TABLE = re.compile(r"([^=/\\]+)=(.+)", re.DOTALL)


@dataclass(frozen=True)
class Destination:
    """Where a report goes: to files, and to standard output if a format is given or no file is."""

    files: Sequence[Path]
    format: str | None
    templates: Path | None

    def check(self, inputs: Sequence[Path]) -> None:
        for path in self.files:
            check_output(path, inputs)
            if path.suffix.lower() not in FORMATS:
                hint = "end its name in .html, .md, .tex, .docx, .csv, .json or .txt"
                raise EvalspecError(f"cannot tell what format `{path}` should have", hint=hint)
        if self.templates:
            from evalspec.report.rendering import check_templates

            check_templates(self.templates)

    def deliver(self, report: Report) -> None:
        contents: dict[Path, bytes] = {}
        figures = {
            path: FigureFiles(path, suffix)
            for path in self.files
            if (suffix := _FIGURE_SUFFIXES.get(_format_of(path)))
        }
        for path in self.files:
            content = self._encoded(report, _format_of(path), figures.get(path))
            contents |= figures[path].files if path in figures else {}
            contents[path] = content
        write_files(contents)
        for each in figures.values():
            each.remove_stale()
        for path in self.files:
            tell(f"Wrote {visible(str(path))}")
        if self.format or not self.files:
            emit_text(self._formatted(report, self.format or "text", None, wants_color()))

    def _encoded(self, report: Report, format: str, figures: FigureFiles | None) -> bytes:
        if format in ("word", "csv"):
            return cast(bytes, report.to_docx() if format == "word" else report.to_csv())
        return self._formatted(report, format, figures).encode(errors="backslashreplace")

    def _formatted(
        self, report: Report, format: str, figures: FigureFiles | None, color: bool = False
    ) -> str:
        if format == "html":
            return report.to_html(self.templates)
        if format == "markdown":
            return report.to_markdown(self.templates, figures.link if figures else None)
        if format == "latex":
            return report.to_latex(self.templates, figures.link_pdf if figures else None)
        return report.to_json() if format == "json" else report.to_text(color, self.templates)


def run(
    file: Path | None,
    text: str | None,
    data: Sequence[str],
    destination: Destination,
    seed: int | None,
    jobs: int | None,
    scheduler: str | None,
    engine: str,
    before_reading: Callable[[Path], None] = lambda _: None,
) -> int:
    _require_one_kind(file is not None, text)
    if file:
        before_reading(file)
    spec, folder = _read(file, text)
    tables = [given_table(each) for each in data]
    inputs = [*(path for _, path in tables), *(folder / name for name in spec.files)]
    for path in inputs:
        before_reading(path)
    destination.check([file, *inputs] if file else inputs)
    if engine == "auto" and not scheduler:
        start_ahead([spec], inputs, jobs)

    from evalspec.report import Report
    from evalspec.session import Session

    with Session(tables, seed, jobs, scheduler, engine, folder=folder) as session:
        report = Report(session.run(spec))
    destination.deliver(report)
    if not report.results:
        tell("The spec has no `fit`, `compare` or `bootstrap`, so its report has no results.")
    for claim in false_claims(report):
        complain(claim)
    return UNMET if report.unmet else OK


def check(files: Sequence[Path], text: str | None, data: Sequence[str]) -> int:
    """Goes on after a mistake in one spec, so that a single run shows them all."""
    _require_one_kind(bool(files), text)
    status = OK
    for file in (*files,) or (None,):
        try:
            spec, folder = _read(file, text)

            from evalspec.session import Session

            with Session([given_table(each) for each in data], folder=folder) as session:
                lines = [f"{spec.source.name}: ok", *(f"  {line}" for line in session.check(spec))]
            emit_text("".join(f"{visible(line)}\n" for line in lines))
        except EvalspecError as error:
            complain(error)
            status = MISTAKE
    return status


def _require_one_kind(has_file: bool, text: str | None) -> None:
    if has_file == (text is not None):
        message = "both a spec's file and `-e` were given" if has_file else "no spec was given"
        raise EvalspecError(
            message, hint="name a .eval file, or give the text with `-e 'fit y ~ x'`"
        )


def _read(file: Path | None, text: str | None) -> tuple[Spec, Path]:
    """A spec, and the folder that its paths are relative to."""
    if file is None:
        return parse_past_mistakes(SourceText(text or "")), Path()
    if _format_of(file) == "markdown":
        hint = f"run its blocks with `evalspec render {file}`"
        raise EvalspecError(f"`{file}` is a page, not a spec", hint=hint)
    if file.suffix.lower() in _TABLE_SUFFIXES:
        raise EvalspecError(f"`{file}` is a table, not a spec", hint=f"give it as `--data {file}`")
    if " ~ " in str(file) and not file.exists():
        raise EvalspecError(f"there is no file `{file}`", hint="put `-e` before a spec's text")
    return parse_past_mistakes(read_source(file)), file.parent


def given_table(option: str) -> tuple[str | None, Path]:
    """`NAME=FILE`, unless the whole names a file, as `year=2020.csv` may."""
    named = _NAMED_TABLE.fullmatch(option)
    if named and not Path(option).is_file():
        # A shell leaves a tilde alone after `=`.
        return named[1], Path(named[2]).expanduser() if named[2][:2] == "~/" else Path(named[2])
    return None, Path(option)


def _format_of(path: Path) -> str:
    return FORMATS.get(path.suffix.lower(), "")
