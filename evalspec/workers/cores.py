"""Chunks on this machine's cores.

There is a thread for each core. Threads start at once and share the table, which suits chunks that
spend their time inside NumPy. Chunks of plain Python wait for each other's interpreter lock, and
are slower on two threads than on one. So when cores stand idle, and enough work remains to repay
their start-up, processes for all cores but one start in the background. A thread passes its chunk
to a process if one is ready, and otherwise runs the chunk itself.
"""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import islice
from operator import call
from threading import Thread
from typing import TYPE_CHECKING, Any

from evalspec.spreading import HELPERS
from evalspec.workers.work import Work

if TYPE_CHECKING:
    from evalspec.workers.processes import Process

TRIAL_SECONDS = 0.06  # How long the threads run before their pace is judged.
_SETTLING_SECONDS = 2.0  # The most that they run before that trial begins.
WORTH_STARTING_SECONDS = 0.3  # Of time that would be saved, were all the cores at work.
_START_SECONDS = 0.7  # About when a process is ready.
_BUSY_ENOUGH = 0.85  # Threads that keep this share of the cores busy gain nothing from processes.
_REHEARSAL_SECONDS = 0.5  # A chunk this quick costs less to run twice than imports to wait for.
_AHEAD_PER_CORE = 6  # Enough to cover a slow chunk, and few enough that results do not pile up.


class Cores:
    """The threads and processes of one session, each started when it is first needed."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.threads = ThreadPoolExecutor(count, "evalspec", HELPERS.set, (self.share,))
        # A chunk waits for its parts, so they cannot queue for the threads that run chunks.
        self._helpers = ThreadPoolExecutor(count, "evalspec-helper")
        self._processes: list[Process] = []
        self.seconds_lost = 0.0  # Many short jobs repay the start-up as one long one does.

    def map(
        self, work: Work, chunks: Sequence[Any], advance: Callable[[int], None]
    ) -> Iterator[Any]:
        return _Dispatch(self, work, chunks).results(advance)

    def share(self, work: Callable[[slice], Any], parts: list[slice]) -> Iterator[Any]:
        return self._helpers.map(Work(call, work).run, parts)

    def processes(self, wanted: int) -> list[Process]:
        """So many live processes, or as many as the system allows."""
        from evalspec.workers.processes import Process

        self._processes = [process for process in self._processes if not process.is_closed]
        with suppress(OSError):
            self._processes.extend(Process() for _ in range(wanted - len(self._processes)))
        return self._processes[:wanted]

    def close(self) -> None:
        for threads in (self.threads, self._helpers):
            threads.shutdown(wait=False, cancel_futures=True)
        while self._processes:
            self._processes.pop().close()


class _Dispatch:
    """The chunks of one piece of work, on their way through the cores."""

    def __init__(self, cores: Cores, work: Work, chunks: Sequence[Any]) -> None:
        self._cores, self._work, self._chunks = cores, work, chunks
        self._ready: deque[Process] = deque()  # Those that hold this work and have no chunk.
        self._done = 0
        self._may_start_processes = True
        self._begin_trial()
        self._is_settled = False

    def _begin_trial(self) -> None:
        self._started, self._cpu_at_start = time.monotonic(), time.process_time()
        self._done_at_start = self._done

    def results(self, advance: Callable[[int], None]) -> Iterator[Any]:
        waiting, running = iter(self._chunks), deque[Future[Any]]()
        ahead = _AHEAD_PER_CORE * self._cores.count
        try:
            while self._done < len(self._chunks):
                for chunk in islice(waiting, ahead - len(running)):
                    running.append(self._cores.threads.submit(self._run, chunk))
                if wait([running[0]], TRIAL_SECONDS).done:
                    yield running.popleft().result()
                    self._done += 1
                advance(self._done)
                if not self._is_settled:
                    self._settle()
                elif self._may_start_processes:
                    self._start_processes_if_they_repay()
            self._cores.seconds_lost += self._idle_share() * self._elapsed()
        finally:
            for future in running:
                future.cancel()

    def _run(self, chunk: Any) -> Any:
        # If no process is ready, or one fails, the thread runs the chunk. Where the task is at
        # fault it raises the same error here, with its traceback.
        with suppress(IndexError, ChildProcessError):
            process = self._ready.pop()
            result = process.run(self._work, chunk)
            self._ready.append(process)
            return result
        return self._work.run(chunk)

    def _settle(self) -> None:
        """The first chunks wait for imports and shared work, which a process would only repeat."""
        if self._done > self._cores.count or self._elapsed() > _SETTLING_SECONDS:
            self._is_settled = True
            self._begin_trial()

    def _elapsed(self) -> float:
        return time.monotonic() - self._started

    def _pace(self) -> float:
        """Seconds for each chunk. Until each thread has finished one, it is a lower bound."""
        return self._elapsed() / max(self._done - self._done_at_start, self._cores.count)

    def _idle_share(self) -> float:
        """The share of the cores that our threads have left unused, if it is enough to matter."""
        if not self._is_settled or (elapsed := self._elapsed()) < TRIAL_SECONDS:
            return 0.0
        busy = (time.process_time() - self._cpu_at_start) / (self._cores.count * elapsed)
        return 1 - busy if busy < _BUSY_ENOUGH else 0.0

    def _start_processes_if_they_repay(self) -> None:
        cores, left = self._cores, len(self._chunks) - self._done
        idle, remaining = self._idle_share(), self._pace() * left
        at_stake = idle * max(0, remaining - _START_SECONDS) + cores.seconds_lost
        wanted = min(cores.count - 1, left - cores.count)  # Each thread has begun a chunk.
        if wanted < 1 or not idle or at_stake < WORTH_STARTING_SECONDS:
            return
        try:
            pickled = self._work.pickled()
        except RuntimeError:  # A thread filled a cache meanwhile; the next turn tries again.
            return
        self._may_start_processes = False
        if pickled is None:
            return
        for process in cores.processes(wanted):
            Thread(target=self._prepare, args=(process, pickled), daemon=True).start()

    def _prepare(self, process: Process, pickled: bytes) -> None:
        """No result waits for a process to start. Quick ones do not wait for its imports either."""
        with suppress(ChildProcessError):
            process.load(self._work, pickled)
            if self._pace() < _REHEARSAL_SECONDS:
                process.run(self._work, self._chunks[0])
            self._ready.append(process)
