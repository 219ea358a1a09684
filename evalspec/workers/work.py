"""A task with the data that all its chunks share: what travels to a worker."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np

from evalspec.host import room_to_recurse
from evalspec.workers.blas import one_blas_thread

_LARGEST_COPY = 100_000_000  # Bytes. Each process holds a copy, and on more than this NumPy rules.


class Copy(NamedTuple):
    pickled: bytes
    modules: frozenset[str]  # Those of its classes and functions.


@dataclass(frozen=True)
class Work:
    """Runs a chunk under the same conditions in any thread, process or machine."""

    task: Callable[[Any, Any], Any]
    shared: Any
    float_errors: Any = field(default_factory=np.geterr)

    def run(self, chunk: Any) -> Any:
        _keep_freed_memory()
        with room_to_recurse(), one_blas_thread(), np.errstate(**self.float_errors):
            return self.task(self.shared, chunk)

    def copy(self) -> Copy | None:
        """For a process of this machine, unless it is too large, or holds a user's own code."""
        import cloudpickle

        modules: set[object] = set()

        class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
            def reducer_override(self, value: Any) -> Any:
                named = value if callable(value) else type(value)
                modules.add(getattr(named, "__module__", None))
                return super().reducer_override(value)

        Pickler(file := _BoundedCopy()).dump(self)
        names = frozenset(map(str, modules - {None}))
        if file.size > _LARGEST_COPY or any(map(_is_own, names)):
            return None
        return Copy(file.getvalue(), names)


def _is_own(module: str) -> bool:
    """Whether it is not installed. A process would import what its file holds now, and so miss
    what the user has set since, or run an edit that they have not loaded.
    """
    package = module.partition(".")[0]
    file = getattr(sys.modules.get(package), "__file__", None) or ""
    is_installed = "site-packages" in file or "dist-packages" in file
    return not (is_installed or package == "evalspec" or package in sys.stdlib_module_names)


class _BoundedCopy(BytesIO):
    """Only counts what is written past the limit, so a large table is not copied to measure it."""

    size = 0

    def write(self, data: Any) -> int:
        self.size += (size := memoryview(data).nbytes)
        return super().write(memoryview(data).tobytes("A")) if self.size <= _LARGEST_COPY else size


@cache
def _keep_freed_memory() -> None:
    """Spare chunks the page faults of getting their temporary arrays from the system again.

    glibc keeps freed memory up to twice the largest block yet freed, if that is under 32 MB.
    This one is never touched.
    """
    np.empty(2**25 - 2**16, dtype=np.uint8)
