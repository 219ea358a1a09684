"""Chunks of work, on this machine's cores or on a cluster, with their results in order."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from evalspec.errors import EvalspecError
from evalspec.spreading import HELPERS
from evalspec.workers.blas import one_blas_thread
from evalspec.workers.cores import WORTH_STARTING_SECONDS, Cores
from evalspec.workers.pace import TRIAL_SECONDS
from evalspec.workers.progress import showing_progress
from evalspec.workers.work import Work

if TYPE_CHECKING:
    from evalspec.workers.cluster import Cluster

__all__ = ["Workers", "one_blas_thread"]

S = TypeVar("S")
C = TypeVar("C")
R = TypeVar("R")


class Workers:
    """`jobs` cores of this machine (all, by default), or the workers of a Dask `scheduler`."""

    def __init__(self, jobs: int | None = None, scheduler: str | None = None) -> None:
        if jobs is not None and (not isinstance(jobs, int) or jobs < 1):
            message = f"`jobs` must be a whole number, 1 or more, and is {jobs!r}"
            raise EvalspecError(message, hint="leave it out to use every core")
        self._jobs, self._has_cluster = jobs, scheduler is not None
        self._pool: Cores | Cluster | None = None if scheduler is None else _connect(scheduler)

    def map(
        self,
        task: Callable[[S, C], R],
        shared: S,
        chunks: Sequence[C],
        label: str,
        is_light: bool = False,
        python_seconds: float = 0,
    ) -> Iterator[R]:
        """Yield `task(shared, chunk)` for each chunk, in order, computing only a few ahead.

        `task` is a module-level function whose result depends on its arguments alone. Threads use
        `shared` at the same time; a process or a cluster gets a pickled copy, once. `label` names
        the work in the progress bar. Work that `is_light` on NumPy would only wait for itself in
        threads, so it runs here, unless it turns out to be enough to repay a process. Work
        that is known to hold Python's lock for enough `python_seconds` has no such trial.
        """
        work, started = Work(task, shared), time.monotonic()
        with showing_progress(label, len(chunks)) as advance:
            for done, chunk in enumerate(chunks):
                left, spent = len(chunks) - done, time.monotonic() - started
                is_long = (
                    done
                    and spent > TRIAL_SECONDS
                    and spent / done * left > 2 * WORTH_STARTING_SECONDS
                )
                is_shared = is_long or not is_light or self._has_cluster
                if left > 1 and is_shared and (pool := self._started_pool()):
                    holds_lock = bool(is_long) or python_seconds > WORTH_STARTING_SECONDS
                    rest, moved = chunks[done:], partial(_after, advance, done)
                    yield from pool.map(work, rest, moved, holds_lock)
                    return
                advance(done)
                yield work.run(chunk)

    @contextmanager
    def helping(self) -> Iterator[None]:
        """Lets this thread's own large computations use the cores, as those of chunks do."""

        def share(work: Callable[[slice], Any], parts: list[slice]) -> Iterator[Any]:
            pool = self._started_pool()
            return pool.share(work, parts) if isinstance(pool, Cores) else map(work, parts)

        token = HELPERS.set(share)
        try:
            yield
        finally:
            HELPERS.reset(token)

    def close(self) -> None:
        """Stop without waiting for unfinished chunks."""
        if self._pool:
            self._pool.close()
            self._pool = None

    def _started_pool(self) -> Cores | Cluster | None:
        if self._pool is None and self._jobs != 1:
            cores = _usable_cores()
            self._jobs = min(self._jobs or cores, cores)
            self._pool = Cores(self._jobs) if self._jobs > 1 else None
        return self._pool


def _after(advance: Callable[[int], None], earlier: int, done: int) -> None:
    advance(earlier + done)


def _usable_cores() -> int:
    """Counts only the cores that affinity and a container's quota allow."""
    from joblib import cpu_count

    return cpu_count()


def _connect(address: str) -> Cluster:
    try:
        from evalspec.workers.cluster import Cluster
    except ModuleNotFoundError as error:
        hint = 'install it with `pip install "dask[distributed]"`'
        raise EvalspecError("a scheduler needs Dask, which is not installed", hint=hint) from error
    return Cluster(address)
