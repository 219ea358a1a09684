"""Settings for a process that runs evalspec and nothing else. They must precede its imports."""

import atexit
import gc
import os


def prepare_command() -> None:
    # threadpoolctl cannot limit Apple's Accelerate. A worker process only inherits this setting,
    # since it must round as its parent does.
    os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")
    prepare_process()


def prepare_process() -> None:
    # Arrow's own allocator reserves 1 GB of addresses, which fails under `ulimit -v`.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Every fit runs on one BLAS thread, and the others would spin on a core as they start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make a million objects that last, and by default they are all searched many times.
    gc.set_threshold(250_000)
    # At exit they would be searched again, only to free memory that is about to go anyway.
    atexit.register(gc.freeze)
