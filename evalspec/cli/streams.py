"""Standard output for what was asked for, and standard error for everything else."""

import errno
import os
import sys
from typing import TextIO

import click

from evalspec.errors import EvalspecError


def wants_color() -> bool:
    is_terminal = sys.stdout is not None and sys.stdout.isatty()
    return is_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def emit_text(text: str) -> None:
    """As UTF-8 whatever the locale, since a Windows pipe's own encoding has no ★ or Δ."""
    emit(text.encode(errors="backslashreplace"))


def emit(content: bytes) -> None:
    """A reader that has stopped reading, as `head` does, is no mistake."""
    if sys.stdout is None:
        raise EvalspecError("cannot write to standard output: it is closed")
    try:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
    except OSError as error:
        _discard(sys.stdout)
        is_closed_on_windows = os.name == "nt" and error.errno == errno.EINVAL
        if not isinstance(error, BrokenPipeError) and not is_closed_on_windows:
            raise EvalspecError(f"cannot write to standard output: {error.strerror}") from None


def tell(message: str) -> None:
    """A message that cannot be delivered leaves the exit status as it would have been."""
    try:
        click.echo(message, err=True)
    except OSError:
        _discard(sys.stderr)


def complain(error: EvalspecError) -> None:
    tell(str(error) if error.span else f"evalspec: {error}")


def _discard(stream: TextIO) -> None:
    """Or Python would try to write the rest as it exits, and change the status to 120."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
