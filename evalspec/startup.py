"""Settings for a process that runs evalspec and nothing else. They must precede its imports."""

import atexit
import gc
import os
import sys


def prepare_command() -> None:
    # threadpoolctl cannot limit Apple's Accelerate. A worker process only inherits this setting,
    # since it must round as its parent does.
    os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")
    # statsmodels imports these if it can, which takes a fifth of a second. A command has no frame
    # of polars to give it, and its formulas are patsy's.
    for name in ("polars", "formulaic"):
        sys.modules.setdefault(name, None)  # type: ignore[arg-type]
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
