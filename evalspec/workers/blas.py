"""One BLAS thread, because the way that a product is split among threads changes its last bits."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

from threadpoolctl import OpenBLASController, ThreadpoolController

from evalspec.host import shared_by_threads


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread. Threads may overlap here, and leave in any order."""
    libraries = _libraries(_load_scipy_blas())
    with _for_the_process():
        limit = libraries.for_each_thread.limit(limits=1)
        try:
            yield
        finally:
            limit.restore_original_limits()


@contextmanager
@shared_by_threads
def _for_the_process() -> Iterator[None]:
    # threadpoolctl ignores every thread but the one that last changed OpenBLAS's limit, unless it
    # is told to forget that one. The thread that leaves last need not be the one that came first.
    OpenBLASController.clear_controlling_thread(force=True)
    limit = _libraries(_load_scipy_blas()).for_the_process.limit(limits=1)
    try:
        yield
    finally:
        OpenBLASController.clear_controlling_thread(force=True)
        limit.restore_original_limits()
        OpenBLASController.clear_controlling_thread()


def _load_scipy_blas() -> bool:
    """Whether SciPy's own BLAS is loaded. One that comes later cannot be limited in time."""
    if os.environ.get("OPENBLAS_NUM_THREADS") != "1":  # Else it would start with one thread.
        import scipy.linalg  # noqa: F401
    return "scipy.linalg" in sys.modules


class _Libraries(NamedTuple):
    """The builds of BLAS that are loaded, by how far a limit on their threads reaches."""

    for_each_thread: ThreadpoolController
    for_the_process: ThreadpoolController


@cache
def _libraries(with_scipy: bool) -> _Libraries:
    """Looked for once, and again when SciPy's has come."""
    blas = ThreadpoolController().select(user_api="blas")
    local = [
        each["filepath"]
        for each in blas.info()
        if (each["internal_api"], each.get("threading_layer")) == ("openblas", "openmp")
        or each["internal_api"] == "mkl"
    ]
    others = [each["filepath"] for each in blas.info() if each["filepath"] not in local]
    return _Libraries(blas.select(filepath=local), blas.select(filepath=others))
