"""Starts a process that runs evalspec and nothing else. Its settings must precede its imports."""

import atexit
import gc
import os
import subprocess
import sys

IDLE_SECONDS = 60.0  # A worker process ends after so long without work.


class _Unneeded:
    """Hides what statsmodels imports if it can, which takes over a tenth of a second.

    A command has no frame of polars, and its formulas are patsy's. `None` in `sys.modules` would
    not do: scikit-learn takes whatever is there for the module.
    """

    @staticmethod
    def find_spec(name: str, path: object, target: object = None) -> None:
        if name in ("polars", "formulaic"):
            raise ModuleNotFoundError(f"a command does not import {name}", name=name)


def prepare_command() -> None:
    # threadpoolctl cannot limit Apple's Accelerate. A worker process only inherits this setting,
    # since it must round as its parent does.
    os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")
    sys.meta_path.insert(0, _Unneeded)
    prepare_process()


def is_command() -> bool:
    return _Unneeded in sys.meta_path


def start_worker(library: str = "sys") -> subprocess.Popen[bytes]:
    """The interpreter of a `workers.processes.Process`, which imports `library` at once."""
    prepare = prepare_command if is_command() else prepare_process
    program = (
        f"from evalspec import startup; startup.{prepare.__name__}()\n"
        f"import {library}\n"
        f"from evalspec.workers.processes import serve; serve({os.getpid()}, {IDLE_SECONDS})"
    )
    return subprocess.Popen(
        [sys.executable, "-P", "-c", program],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
    )


def prepare_process() -> None:
    # Arrow's own allocator reserves 1 GB of addresses, which fails under `ulimit -v`.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Every fit runs on one BLAS thread, and the others would spin on a core as they start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make half a million objects that last, and one search of them takes 0.1 s.
    gc.set_threshold(700_000)
    # At exit they would be searched again, only to free memory that is about to go anyway.
    atexit.register(gc.freeze)
