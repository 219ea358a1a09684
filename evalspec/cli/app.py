"""The commands and their options."""

from enum import StrEnum
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from evalspec import __version__
from evalspec.cli.streams import emit_text
from evalspec.errors import EvalspecError

app = typer.Typer(
    help="Compare statistical models, and say how sure the answer is.",
    epilog="Exit status: 0; 1 for a false `expect`; 2 for a mistake in the spec, the data or the "
    "command line; 3 for a bug in evalspec; 4 for a stale page.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


class Format(StrEnum):
    text = "text"
    markdown = "markdown"
    html = "html"
    latex = "latex"
    json = "json"


class Engine(StrEnum):
    auto = "auto"
    statsmodels = "statsmodels"


Text = Annotated[str | None, Option("-e", metavar="TEXT", help="The spec itself, not a file.")]
Data = Annotated[
    list[str] | None,
    Option(metavar="[NAME=]FILE", help="A table, or another file for a declared one. Repeatable."),
]
Seed = Annotated[int | None, Option(min=0, metavar="N", help="Replaces the spec's.")]
Jobs = Annotated[int | None, Option(min=1, metavar="N", help="Cores to use.  [default: all]")]


def _print_version(asked: bool) -> None:
    if asked:
        emit_text(f"evalspec {__version__}\n")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def run(
    spec: Annotated[Path | None, Argument(metavar="[SPEC]", help="A .eval file.")] = None,
    text: Text = None,
    data: Data = None,
    output: Annotated[
        list[Path] | None,
        Option(
            "-o",
            "--output",
            metavar="FILE",
            help="A .html, .md, .tex, .docx, .csv, .json or .txt. Repeatable.",
        ),
    ] = None,
    format: Annotated[
        Format | None, Option(help="The format of standard output.  [default: text]")
    ] = None,
    seed: Seed = None,
    jobs: Jobs = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Send the work to this Dask scheduler.")
    ] = None,
    engine: Annotated[
        Engine, Option(help="`statsmodels` refits every resample: slower, and the same figures.")
    ] = Engine.auto,
    templates: Annotated[
        Path | None,
        Option(exists=True, file_okay=False, metavar="FOLDER", help="Your own report templates."),
    ] = None,
    watch: Annotated[
        bool, Option("--watch", help="Run again whenever the spec or a table changes.")
    ] = False,
) -> None:
    """Run a spec and write its report."""
    from evalspec.cli import specs, watching

    destination = specs.Destination(output or [], format, templates)
    once = partial(
        specs.run, spec, text, data or [], destination, seed, jobs, scheduler, engine.value
    )
    raise typer.Exit(watching.watch(once) if watch else once())


@app.command()
def check(
    files: Annotated[list[Path] | None, Argument(metavar="SPEC...", help=".eval files.")] = None,
    text: Text = None,
    data: Data = None,
) -> None:
    """Check specs against their tables, and print the plan."""
    from evalspec.cli import specs

    raise typer.Exit(specs.check(files or [], text, data or []))


@app.command()
def render(
    files: Annotated[list[Path], Argument(metavar="PAGE...", help="Markdown files.")],
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="A new .html or .md file.")
    ] = None,
    in_place: Annotated[
        bool, Option("--in-place", help="Write each result under its block.")
    ] = False,
    check: Annotated[
        bool, Option("--check", help="Write nothing, and fail if --in-place would change a page.")
    ] = False,
    root: Annotated[
        Path | None,
        Option(
            exists=True,
            file_okay=False,
            metavar="FOLDER",
            help="No path may leave it.  [default: the git repository, else the working folder]",
        ),
    ] = None,
    data: Data = None,
    seed: Seed = None,
    jobs: Jobs = None,
) -> None:
    """Run the ```eval blocks of Markdown pages."""
    from evalspec.cli import pages

    raise typer.Exit(pages.render(files, output, in_place, check, root, jobs, data or [], seed))


@app.command()
def lsp(
    stdio: Annotated[bool, Option("--stdio", hidden=True)] = True,  # Some editors always pass it.
) -> None:
    """Serve an editor: mistakes as you type, completion and help."""
    if not find_spec("pygls"):
        hint = 'in a clone of evalspec, run `pip install ".[lsp]"`'
        raise EvalspecError("the language server needs pygls", hint=hint)
    from evalspec.editor.server import server

    server.start_io()
