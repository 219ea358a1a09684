"""`evalspec run --watch`."""

import gc
import time
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from evalspec.cli.streams import complain, tell
from evalspec.errors import EvalspecError, counted
from evalspec.outputs import stamp

_PAUSE = 0.1  # Seconds.


def watch(run: Callable[[Callable[[Path], None]], object]) -> NoReturn:
    """Runs again whenever an input changes. `run` is to name each input before it reads it."""
    while True:
        stamps = _stamps_during(run)
        if not stamps:
            raise EvalspecError("there is no file to watch", hint="put the spec in a .eval file")
        gc.collect()  # A command seldom does, and each run leaves its tables in cycles.
        tell(f"Watching {counted(len(stamps), 'file')}. Ctrl-C stops.")
        seen = now = stamps
        # A file that is still being saved differs from one look to the next.
        while now == stamps or now != seen:
            time.sleep(_PAUSE)
            seen, now = now, {path: stamp(path) for path in stamps}


def _stamps_during(run: Callable[[Callable[[Path], None]], object]) -> dict[Path, object]:
    stamps: dict[Path, object] = {}
    try:
        run(lambda path: stamps.update({path: stamp(path)}))
    except EvalspecError as error:
        if not stamps:
            raise
        complain(error)
    return stamps
