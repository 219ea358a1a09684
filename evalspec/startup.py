"""Settings for a process that runs evalspec and nothing else. They must precede its imports."""

import atexit
import gc
import os
import sys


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


def prepare_process() -> None:
    # Arrow's own allocator reserves 1 GB of addresses, which fails under `ulimit -v`.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Every fit runs on one BLAS thread, and the others would spin on a core as they start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make half a million objects that last, and one search of them takes 0.1 s.
    gc.set_threshold(700_000)
    # At exit they would be searched again, only to free memory that is about to go anyway.
    atexit.register(gc.freeze)
