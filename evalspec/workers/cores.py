"""Chunks on this machine's cores.

There is a thread for each core. Threads start at once and share the table, which suits chunks that
spend their time inside NumPy. Chunks of plain Python wait for each other's interpreter lock, and
are slower on two threads than on one, so only one of them runs here at a time. When cores stand
idle, and enough work remains to repay their start-up, processes for all cores but one start in the
background. A thread passes its chunk to a process if one is ready, and otherwise runs the chunk
itself. Work that is known to hold the lock gets its processes at once.
"""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from itertools import islice
from operator import call
from pickle import PicklingError
from threading import Condition, Event, Thread
from typing import Any
from weakref import WeakSet

from evalspec.spreading import HELPERS
from evalspec.workers.pace import GLANCE_SECONDS, Pace
from evalspec.workers.processes import Process, topped_up
from evalspec.workers.work import Copy, Work

WORTH_STARTING_SECONDS = 0.3  # Of time that would be saved, were all the cores at work.
_START_SECONDS = 0.7  # About when a process is ready.
_LOCKED_CORES = 1.3  # Threads that keep fewer busy are no faster than one of them.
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
        self._dispatches = WeakSet[_Dispatch]()
        self.seconds_lost = 0.0  # Many short jobs repay the start-up as one long one does.

    def map(
        self, work: Work, chunks: Sequence[Any], advance: Callable[[int], None], holds_lock: bool
    ) -> Iterator[Any]:
        self._dispatches.add(dispatch := _Dispatch(self, work, chunks))
        return dispatch.results(advance, holds_lock)

    def share(self, work: Callable[[slice], Any], parts: list[slice]) -> Iterator[Any]:
        return self._helpers.map(Work(call, work).run, parts)

    def processes(self, wanted: int) -> list[Process]:
        """So many live processes, or as many as the system allows."""
        self._processes = topped_up(self._processes, wanted)
        return self._processes[:wanted]

    def close(self) -> None:
        # An error where the results are read leaves them open for as long as its traceback lives.
        for dispatch in list(self._dispatches):
            dispatch.end()
        for threads in (self.threads, self._helpers):
            threads.shutdown(wait=False, cancel_futures=True)
        while self._processes:
            self._processes.pop().release()


class _Dispatch:
    """The chunks of one piece of work, on their way through the cores."""

    def __init__(self, cores: Cores, work: Work, chunks: Sequence[Any]) -> None:
        self._cores, self._work, self._chunks = cores, work, chunks
        self._turn = Condition()  # Guards the next four.
        self._ready: list[Process] = []  # Those that hold this work and have no chunk.
        self._next = 0  # The chunk whose turn it is.
        self._running_here, self._most_here = 0, cores.count
        self._rehearsals: dict[int, Future[Any]] = {}
        self._processes: list[Process] = []
        self._is_over = Event()
        self._pace = Pace(cores.count)
        self._may_start_processes = True

    def results(self, advance: Callable[[int], None], holds_lock: bool) -> Iterator[Any]:
        waiting, running = iter(range(len(self._chunks))), deque[Future[Any]]()
        ahead = _AHEAD_PER_CORE * self._cores.count
        try:
            if holds_lock:
                self._start_processes(min(self._cores.count, len(self._chunks)) - 1, holds_lock)
            while self._pace.done < len(self._chunks):
                for index in islice(waiting, ahead - len(running)):
                    running.append(self._cores.threads.submit(self._run, index))
                if wait([running[0]], GLANCE_SECONDS).done:
                    result = running.popleft().result()
                    self._pace.done += 1
                    yield result
                advance(self._pace.done)
                self._review()
            self._cores.seconds_lost += self._pace.idle_share * self._pace.seconds
        finally:
            for future in running:
                future.cancel()
            self.end()

    def end(self) -> None:
        with self._turn:
            self._is_over.set()
            self._turn.notify_all()
        if self._pace.done < len(self._chunks):  # They may be in the middle of long chunks.
            for process in self._processes:
                process.close()

    def _run(self, index: int) -> Any:
        # If a process fails, the thread runs the chunk. Where the task is at fault it raises the
        # same error here, with its traceback.
        with self._taking_turn(index) as process, suppress(ChildProcessError):
            rehearsal = self._rehearsals.get(index)
            if rehearsal and (rehearsal.done() or self._pace.of_a_chunk > _REHEARSAL_SECONDS):
                return rehearsal.result()
            if process:
                return process.run(self._work, self._chunks[index])
            return self._run_here(index)
        return self._work.run(self._chunks[index])

    def _run_here(self, index: int) -> Any:
        times = self._pace.alone if self._most_here == 1 else self._pace.together
        started, result = time.monotonic(), self._work.run(self._chunks[index])
        if index:  # The first is often of another kind, or waits for imports.
            times.append(time.monotonic() - started)
        return result

    @contextmanager
    def _taking_turn(self, index: int) -> Iterator[Process | None]:
        """Waits for a process that is ready, or for room to run the chunk here."""

        def may_go() -> bool:
            has_room = bool(self._ready) or self._running_here < self._most_here
            return (has_room and index == self._next) or self._is_over.is_set()

        with self._turn:
            self._turn.wait_for(may_go)
            if self._is_over.is_set():
                raise CancelledError
            process = self._ready.pop() if self._ready else None
            self._next += 1
            self._running_here += not process
            self._turn.notify_all()
        try:
            yield process
        finally:
            self._make_room(process)

    def _make_room(self, process: Process | None) -> None:
        with self._turn:
            if not process:
                self._running_here -= 1
            elif process.holds(self._work):
                self._ready.append(process)
            else:
                self._most_here += 1
            self._turn.notify_all()

    def _review(self) -> None:
        was_jammed = self._pace.is_jammed
        self._pace.review(len(self._chunks) - self._pace.done)
        if was_jammed != self._pace.is_jammed:
            self._allow_here(self._cores.count if was_jammed else 1)
        if self._may_start_processes:
            self._start_processes_if_they_repay()

    def _allow_here(self, chunks: int) -> None:
        with self._turn:
            self._most_here = chunks
            self._turn.notify_all()

    def _start_processes_if_they_repay(self) -> None:
        cores, left = self._cores, len(self._chunks) - self._pace.done
        idle, remaining = self._pace.idle_share, self._pace.of_a_chunk * left
        # If the threads are no faster than one, the others' cores are free for the start-up.
        holds_lock = (1 - idle) * cores.count < _LOCKED_CORES
        start = 0 if holds_lock and not self._pace.is_in_doubt else _START_SECONDS
        at_stake = idle * max(0, remaining - start) + cores.seconds_lost
        wanted = min(cores.count - 1, left - cores.count)  # Each thread has begun a chunk.
        if wanted > 0 and idle and at_stake >= WORTH_STARTING_SECONDS:
            self._start_processes(wanted, holds_lock)

    def _start_processes(self, wanted: int, holds_lock: bool) -> None:
        try:
            copy = self._work.copy()
        except RuntimeError:  # A thread filled a cache meanwhile; the next turn tries again.
            return
        except (PicklingError, TypeError):  # A user's estimator may hold a lock or a connection.
            copy = None
        self._may_start_processes = False
        if copy is None:
            return
        self._processes = self._cores.processes(wanted)
        if holds_lock and self._processes:
            self._allow_here(1)
        for place, process in enumerate(self._processes, 1):
            last = len(self._chunks) - place
            Thread(target=self._attend, args=(process, copy, last), daemon=True).start()

    def _attend(self, process: Process, copy: Copy, last: int) -> None:
        """Makes a process ready, and takes the data back from it when the work is over."""
        with suppress(ChildProcessError):
            process.load(self._work, copy)
            is_wasted = last < self._next and self._pace.of_a_chunk > _REHEARSAL_SECONDS
            if copy.modules not in process.rehearsed and not is_wasted:
                self._rehearse(process, last)
                process.rehearsed.add(copy.modules)
        self._make_room(process)
        self._is_over.wait()
        with suppress(ChildProcessError):
            process.unload(self._work)

    def _rehearse(self, process: Process, index: int) -> None:
        """Its first chunk waits for imports, so it is one of the last, which nothing waits for."""
        self._rehearsals[index] = rehearsal = Future[Any]()
        try:
            rehearsal.set_result(process.run(self._work, self._chunks[index]))
        except ChildProcessError as error:
            rehearsal.set_exception(error)
