"""The commands and their options.

A command returns its job, to be run outside click. Inside, Ctrl-C, a broken pipe or an `EOFError`
would end it with the status of a false `expect`.
"""

from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TypeAlias

import click
from click import argument, option

from evalspec import __version__
from evalspec.cli.streams import emit_text
from evalspec.errors import EvalspecError

Job: TypeAlias = Callable[[], int | None]  # Gives the exit status.

# A file that cannot be read gets our own message, when its turn comes.
_FILE = click.Path(path_type=Path, readable=False)
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)

_text = option("-e", "text", metavar="TEXT", help="The spec itself, not a file.")
_data = option(
    "--data",
    multiple=True,
    metavar="[NAME=]FILE",
    help="A table, or another file for a declared one. Repeatable.",
)
_seed = option("--seed", type=click.IntRange(0), metavar="N", help="Replaces the spec's.")
_jobs = option("--jobs", type=click.IntRange(1), metavar="N", help="Cores to use.  [default: all]")


def _print_version(context: click.Context, _: click.Parameter, asked: bool) -> None:
    if asked:
        emit_text(f"evalspec {__version__}\n")
        context.exit()


@click.group(
    epilog="Exit status: 0; 1 for a false `expect`; 2 for a mistake in the spec, the data or the "
    "command line; 3 for a bug in evalspec; 4 for a stale page.",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@option("--version", is_flag=True, callback=_print_version, is_eager=True, help="Show the version.")
def app(version: bool) -> None:
    """Compare statistical models, and say how sure the answer is."""


@app.command()
@argument("spec", type=_FILE, required=False)
@_text
@_data
@option(
    "-o",
    "--output",
    type=_FILE,
    multiple=True,
    metavar="FILE",
    help="A .html, .md, .tex, .docx, .csv, .json or .txt. Repeatable.",
)
@option(
    "--format",
    type=click.Choice(["text", "markdown", "html", "latex", "json"]),
    help="The format of standard output.  [default: text]",
)
@_seed
@_jobs
@option("--scheduler", metavar="ADDRESS", help="Send the work to this Dask scheduler.")
@option(
    "--engine",
    type=click.Choice(["auto", "statsmodels"]),
    default="auto",
    show_default=True,
    help="`statsmodels` refits every resample: slower, and the same figures.",
)
@option("--templates", type=_FOLDER, metavar="FOLDER", help="Your own report templates.")
@option("--watch", is_flag=True, help="Run again whenever the spec or a table changes.")
def run(
    spec: Path | None,
    text: str | None,
    data: Sequence[str],
    output: Sequence[Path],
    format: str | None,
    seed: int | None,
    jobs: int | None,
    scheduler: str | None,
    engine: str,
    templates: Path | None,
    watch: bool,
) -> Job:
    """Run a spec, a .eval file, and write its report."""
    from evalspec.cli import specs, watching

    destination = specs.Destination(output, format, templates)
    once = partial(specs.run, spec, text, data, destination, seed, jobs, scheduler, engine)
    return partial(watching.watch, once) if watch else once


@app.command()
@argument("files", type=_FILE, nargs=-1, metavar="[SPEC]...")
@_text
@_data
def check(files: Sequence[Path], text: str | None, data: Sequence[str]) -> Job:
    """Check specs against their tables, and print the plan."""
    from evalspec.cli import specs

    return partial(specs.check, files, text, data)


@app.command()
@argument("files", type=_FILE, nargs=-1, required=True, metavar="PAGE...")
@option("-o", "--output", type=_FILE, metavar="FILE", help="A new .html or .md file.")
@option("--in-place", is_flag=True, help="Write each result under its block.")
@option("--check", is_flag=True, help="Write nothing, and fail if --in-place would change a page.")
@option(
    "--root",
    type=_FOLDER,
    metavar="FOLDER",
    help="No path may leave it.  [default: the git repository, else the working folder]",
)
@_data
@_seed
@_jobs
def render(
    files: Sequence[Path],
    output: Path | None,
    in_place: bool,
    check: bool,
    root: Path | None,
    data: Sequence[str],
    seed: int | None,
    jobs: int | None,
) -> Job:
    """Run the ```eval blocks of Markdown pages."""
    from evalspec.cli import pages

    return partial(pages.render, files, output, in_place, check, root, jobs, data, seed)


@app.command()
@option("--stdio", is_flag=True, hidden=True)  # Some editors always pass it.
def lsp(stdio: bool) -> Job:
    """Serve an editor: mistakes as you type, completion and help."""
    if not find_spec("pygls"):
        hint = 'in a clone of evalspec, run `pip install ".[lsp]"`'
        raise EvalspecError("the language server needs pygls", hint=hint)
    from evalspec.editor.server import server

    return server.start_io
