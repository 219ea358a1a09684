"""Runs a command, and turns whatever ends it into a message and an exit status."""

import os
import platform
import signal
import sys
import traceback
from collections.abc import Sequence
from io import StringIO
from typing import NoReturn, cast

import click

from evalspec import __version__
from evalspec.cli.app import Job, app
from evalspec.cli.status import BUG, INTERRUPTED, MISTAKE
from evalspec.cli.streams import complain, tell
from evalspec.errors import EvalspecError, visible
from evalspec.startup import prepare_command


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command, and exit with its status."""
    if arguments is None:  # Otherwise the process is some other program's.
        prepare_command()
    try:
        job = _job_for(arguments)
        status = job() if callable(job) else job  # `--help` has no job.
    except (KeyboardInterrupt, click.Abort):
        _end_as_interrupted()
    except BaseException as error:  # A panic in a library written in Rust is no `Exception`.
        status = _explain(error)
    sys.exit(status)


def _job_for(arguments: Sequence[str] | None) -> Job | int:
    try:
        return cast(Job | int, app(arguments, prog_name="evalspec", standalone_mode=False))
    except SystemExit:  # Click's answer to a closed pipe as it prints help.
        return MISTAKE


def _explain(error: BaseException) -> int:
    """Says what went wrong, and gives the status for it."""
    match error:
        case click.UsageError():
            error.show(message := StringIO())
            tell(message.getvalue().rstrip())
        case EvalspecError():
            complain(error)
        case OSError(filename=None):
            complain(EvalspecError(str(error)))
        case OSError():
            complain(EvalspecError(f"cannot use `{error.filename}`: {error.strerror}"))
        case MemoryError():
            complain(EvalspecError("out of memory", hint="use fewer rows, columns or `--jobs`"))
        case _:
            tell(_bug_report(error))
            return BUG
    return MISTAKE


def _bug_report(error: BaseException) -> str:
    lines = "".join(traceback.format_exception(error)).splitlines()
    versions = f"evalspec {__version__}, Python {platform.python_version()}, {sys.platform}"
    return "\n".join(
        [
            *map(visible, lines),  # An exception may quote the data.
            "",
            f"evalspec: this is a bug in evalspec ({versions})",
            "  hint: please report it, with the lines above, the spec and, if you can, the data",
        ]
    )


def _end_as_interrupted() -> NoReturn:
    """Ends at once, without waiting for busy threads."""
    # Dying of the signal stops a shell's loop too. On Windows it would give the status 2 or 3.
    if os.name == "posix":
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
    os._exit(INTERRUPTED)
