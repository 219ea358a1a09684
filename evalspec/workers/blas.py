"""One BLAS thread, because the way that a product is split among threads changes its last bits."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limits = ExitStack()
_holders = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread. Threads may overlap here: the last to leave restores the limits."""
    global _holders
    with _lock:
        # Set by each holder, since some builds of BLAS keep a limit for each calling thread.
        limit = _libraries(_load_scipy_blas()).limit(limits=1)
        if not _holders:
            _limits.enter_context(limit)
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limits.close()


def _load_scipy_blas() -> bool:
    """Whether SciPy's own BLAS is loaded. One that comes later cannot be limited in time."""
    if os.environ.get("OPENBLAS_NUM_THREADS") != "1":  # Else it would start with one thread.
        import scipy.linalg  # noqa: F401
    return "scipy.linalg" in sys.modules


@cache
def _libraries(with_scipy: bool) -> ThreadpoolController:
    """Looked for once, and again when SciPy's has come."""
    return ThreadpoolController().select(user_api="blas")
