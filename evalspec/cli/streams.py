"""Standard output for what was asked for, and standard error for everything else."""

import os
import sys

import typer

from evalspec.errors import EvalspecError

OK, UNMET, MISTAKE, INTERRUPTED = 0, 1, 2, 130  # Exit statuses.


def wants_color() -> bool:
    return (
        sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    )


def emit_text(text: str) -> None:
    """As UTF-8 whatever the locale, since a Windows pipe's own encoding has no ★ or Δ."""
    emit(text.encode(errors="backslashreplace"))


def emit(content: bytes) -> None:
    try:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
    except OSError as error:
        # Or Python would try again as it exits, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise EvalspecError(f"cannot write to standard output: {error.strerror}") from None


def tell(message: str) -> None:
    typer.echo(message, err=True)


def complain(error: EvalspecError) -> None:
    tell(str(error) if error.span else f"evalspec: {error}")
