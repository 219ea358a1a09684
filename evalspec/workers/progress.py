"""A progress bar for long work, shown only to a person: on a terminal or in a notebook."""
# mypy: allow-untyped-calls

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from html import escape

from evalspec.errors import visible
from evalspec.host import keeping_random_state

QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.2

_Draw = Callable[[float, str], None]  # Takes the share that is done, and words on the time left.


@contextmanager
def showing_progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with the count done. The bar goes away when the work ends."""
    started = time.monotonic()
    due = started + QUIET_SECONDS
    draw: _Draw | None = None

    def advance(done: int) -> None:
        nonlocal draw, due
        if (now := time.monotonic()) < due or done == total:
            return
        draw = draw or stack.enter_context(_bar(visible(label)))
        draw(done / total, _time_left((now - started) * (total - done) / done) if done else "")
        due = now + _REDRAW_SECONDS

    with ExitStack() as stack:
        yield advance


def _time_left(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s left"
    return f"{seconds / 60:.0f} min left" if seconds < 5400 else f"{seconds / 3600:.1f} h left"


def _bar(label: str) -> AbstractContextManager[_Draw]:
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        return _notebook_bar(label)
    if sys.stderr and sys.stderr.isatty():
        return _terminal_bar(label)
    return nullcontext(lambda share, left: None)


@contextmanager
def _terminal_bar(label: str) -> Iterator[_Draw]:
    with keeping_random_state():
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TextColumn("{task.fields[left]}"),
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
        redirect_stderr=False,
    ) as bar:
        task = bar.add_task(label, total=1, left="")
        yield lambda share, left: bar.update(task, completed=share, left=left, refresh=True)


@contextmanager
def _notebook_bar(label: str) -> Iterator[_Draw]:
    from IPython.display import DisplayHandle

    def draw(share: float, left: str) -> None:
        html = f'<label>{escape(label)} <progress value="{share:.3f}"></progress> {left}</label>'
        handle.update({"text/html": html, "text/plain": f"{label} {share:.0%} {left}"}, raw=True)

    handle = DisplayHandle()
    handle.display({"text/plain": ""}, raw=True)
    try:
        yield draw
    finally:
        handle.update({"text/plain": ""}, raw=True)
