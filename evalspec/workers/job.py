"""A task with the data that all its chunks share: what travels to a worker."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from evalspec.host import room_to_recurse
from evalspec.workers.blas import one_blas_thread


@dataclass(frozen=True)
class Job:
    """Runs a chunk under the same conditions in any thread, process or machine."""

    task: Callable[[Any, Any], Any]
    shared: Any
    float_errors: Any = field(default_factory=np.geterr)

    def run(self, chunk: Any) -> Any:
        _keep_freed_memory()
        with room_to_recurse(), one_blas_thread(), np.errstate(**self.float_errors):
            return self.task(self.shared, chunk)


@cache
def _keep_freed_memory() -> None:
    """Spare chunks the page faults of getting their temporary arrays from the system again.

    glibc keeps freed memory up to twice the largest block yet freed, if that is under 32 MB.
    This one is never touched.
    """
    np.empty(2**25 - 2**16, dtype=np.uint8)
