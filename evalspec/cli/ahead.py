"""Has a second process import a job's heaviest library, while this one imports evalspec.

Each takes about half a second, which on a small table is nearly all that a command takes.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from evalspec import startup
from evalspec.syntax import nodes

_SMALL_BYTES = 4_000_000  # Of tables. statsmodels does not fit the winner of a larger one.
# Imported first, in the time that would go in waiting for the other process.
_AFTER_THE_FIT = ("scipy.special", "evalspec.report.rendering")
_has_started = False


def start_ahead(specs: Sequence[nodes.Spec], tables: Sequence[Path], jobs: int | None) -> None:
    global _has_started
    if _has_started or not startup.is_command() or 1 in (jobs, _cores()):
        return
    statements = [each for spec in specs for each in spec.statements]
    has_model = any(getattr(each, "word", None) in ("fit", "compare") for each in statements)
    calls = (node for each in statements for node in each.walk() if isinstance(node, nodes.Call))
    boosts = any(call.name.text == "boost" for call in calls)
    with suppress(OSError):
        size = sum(path.stat().st_size for path in tables)
        if not has_model or (size > _SMALL_BYTES and not boosts):
            return
        library = "sklearn.ensemble" if boosts else "statsmodels.regression.linear_model"
        child, _has_started = startup.start_worker(library), True

        # These bring NumPy, which the child need not wait for.
        from evalspec.spreading import ASIDE
        from evalspec.workers.processes import Process

        if boosts:  # Its folds hold the interpreter's lock, so the workers will want a process.
            Process(child).release()
        else:
            ASIDE.set(Process(child).call)
            for module in _AFTER_THE_FIT:
                import_module(module)


def _cores() -> int | None:
    """joblib knows better, but would wait for NumPy."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
