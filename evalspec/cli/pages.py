"""`evalspec render`."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from evalspec.cli.ahead import start_ahead
from evalspec.cli.specs import FORMATS, given_table
from evalspec.cli.status import MISTAKE, OK, STALE, UNMET, worst
from evalspec.cli.streams import complain, emit, tell
from evalspec.embed.document import Document
from evalspec.embed.figures import FigureFiles
from evalspec.embed.page import PageRun
from evalspec.errors import EvalspecError, counted, visible
from evalspec.outputs import check_output, write_files


def render(
    files: Sequence[Path],
    output: Path | None,
    in_place: bool,
    check: bool,
    root: Path | None,
    jobs: int | None,
    data: Sequence[str] = (),
    seed: int | None = None,
) -> int:
    """Goes on after a mistake in one page, and gives the worst status of them all."""
    if (output is not None) + in_place + check > 1:
        raise EvalspecError("`-o`, `--in-place` and `--check` exclude each other", hint="give one")
    if len(files) > 1 and not (in_place or check):
        hint = "use `--in-place` or `--check`, or render one page at a time"
        raise EvalspecError(f"{len(files)} pages cannot go to one output", hint=hint)
    status, tables = OK, [given_table(each) for each in data]
    for file in files:
        try:
            if file.suffix == ".eval":
                hint = f"run it with `evalspec run {file}`"
                raise EvalspecError(f"`{file}` is a spec, not a page", hint=hint)
            document = Document.read(file)
            if output:
                _check_copy(document, output, [path for _, path in tables])
            elif in_place and document.page.places:
                check_output(file)
            with suppress(EvalspecError):  # The run reports it.
                start_ahead(document.specs, [*document.inputs(), *(p for _, p in tables)], jobs)
            run = document.run(root, jobs, tables, seed)
            failures = run.failures
            if check:
                status = worst(status, _compare(document, run))
            elif not in_place:
                _copy(document, run, output)
            elif document.update(run):
                tell(f"Updated {visible(str(file))}")
                failures = document.as_left(failures)
            for claim in failures:
                complain(claim)
                status = worst(status, UNMET)
            tell(visible(f"{file}: {_summary(document, run)}"))
        except EvalspecError as error:
            complain(error)
            status = MISTAKE
    return status


def _summary(document: Document, run: PageRun) -> str:
    if not document.blocks:
        return "no ```eval block, so nothing was run"
    shown = sum(block.mode == "norun" for block in document.blocks)
    ran = f"ran {counted(len(document.blocks) - shown, 'block')} and {counted(run.claims, 'claim')}"
    remarks = [
        f"{len(run.failures)} false" if run.failures else "",
        f"{counted(shown, 'block')} marked `norun`" if shown else "",
        *(f"no statement uses `{name}`" for name in run.unused),
    ]
    return "; ".join([ran, *filter(None, remarks)])


def _check_copy(document: Document, output: Path, tables: Sequence[Path]) -> None:
    check_output(output, [*document.inputs(), *tables])
    if FORMATS.get(output.suffix.lower()) not in ("html", "markdown"):
        message = f"cannot tell what format `{output}` should have"
        raise EvalspecError(message, hint="end its name in .html or .md")


def _copy(document: Document, run: PageRun, output: Path | None) -> None:
    if output is None:
        emit(document.to_markdown(run, None))
        return
    if FORMATS[output.suffix.lower()] == "html":
        from evalspec.embed.standalone import to_html

        write_files({output: to_html(document.page, run, document.path.stem).encode()})
    else:
        figures = FigureFiles(output)
        content = document.to_markdown(run, figures.link)
        write_files({**figures.files, output: content})
        figures.remove_stale()
    tell(f"Wrote {visible(str(output))}")


def _compare(document: Document, run: PageRun) -> int:
    reasons = document.staleness(run)
    if reasons:
        hint = f"  hint: update it with `evalspec render --in-place {visible(str(document.path))}`"
        tell("\n".join([*reasons, hint]))
    return STALE if reasons else OK
