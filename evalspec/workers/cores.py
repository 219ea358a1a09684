"""Chunks on this machine's cores.

Threads start at once and share the table, which suits chunks that spend their time inside NumPy.
Chunks of plain Python leave all cores but one idle. When the measured pace shows that, and enough
work remains to repay their start-up, processes take the other cores and one thread goes on.
A process is only ever a help: a chunk that it fails, or is too slow to start, is run by the thread.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from io import BytesIO
from operator import call
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evalspec.spreading import HELPERS
from evalspec.workers.job import Job

if TYPE_CHECKING:
    from evalspec.workers.processes import Process

TRIAL_SECONDS = 0.06  # How long the threads run before their pace is judged.
WORTH_STARTING_SECONDS = 0.3  # Of time that would be saved, were all the cores at work.
_BUSY_ENOUGH = 0.93  # The share of the cores that threads must keep busy.
_WANTED_ENOUGH = 0.97  # Or the share that they use or wait for, on a busy machine.
_LARGEST_COPY = 100_000_000  # Bytes. Each process holds a copy, and on more than this NumPy rules.
_QUEUED_SECONDS = 0.2
_AHEAD_PER_CORE = 6


class Cores:
    """The threads and processes of one session, each started when it is first needed."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.threads = ThreadPoolExecutor(count, "evalspec", HELPERS.set, (self.share,))
        # A chunk waits for its parts, so they cannot queue for the threads that run chunks.
        self._helpers = ThreadPoolExecutor(count, "evalspec-helper")
        self.processes: list[Process] = []
        self.seconds_lost = 0.0  # Many short jobs repay the start-up as one long one does.

    def map(self, job: Job, chunks: Sequence[Any], advance: Callable[[int], None]) -> Iterator[Any]:
        return _Run(self, job, chunks).results(advance)

    def share(self, work: Callable[[slice], Any], parts: list[slice]) -> Iterator[Any]:
        return self._helpers.map(Job(call, work).run, parts)

    def close(self) -> None:
        for threads in (self.threads, self._helpers):
            threads.shutdown(wait=False, cancel_futures=True)
        while self.processes:
            self.processes.pop().close()


class _Demand:
    """Whether this process leaves cores unwanted. If others merely took them, no process helps."""

    def __init__(self, cores: int) -> None:
        self.idle = 0.0  # The share of the cores that a process could put to use.
        self._cores = cores
        self._first: tuple[float, float, float] | None = None
        self._due = 0.0

    def measure(self) -> float:
        """Judge the time since the first call."""
        if (now := time.monotonic()) >= self._due:
            self._due, sample = now + TRIAL_SECONDS, (now, time.process_time(), _seconds_queued())
            self._first = self._first or sample
            wall, busy, queued = (b - a for a, b in zip(self._first, sample, strict=True))
            room = self._cores * wall
            is_low = busy < _BUSY_ENOUGH * room and busy + queued < _WANTED_ENOUGH * room
            self.idle = 1 - busy / room if is_low else 0.0
        return self.idle


def _seconds_queued() -> float:
    """How long our threads have stood ready, waiting for a core. Only Linux tells."""
    total = 0
    for file in Path("/proc/self/task").glob("*/schedstat"):
        with suppress(OSError):  # A thread has just ended.
            total += int(file.read_bytes().split()[1])
    return total / 1e9


@dataclass
class _Lane:
    """Somewhere to send chunks, with the ones that are there now."""

    submit: Callable[[Any], Future[Any]]
    room: int
    process: Process | None = None
    proven: bool = False  # Whether it has returned a result of this job.
    overtaken: Future[Any] | None = None  # A chunk that it still has, but no one waits for.
    running: dict[int, Future[Any]] = field(default_factory=dict)


class _BoundedCopy(BytesIO):
    """Only counts what is written past the limit, so a large table is not copied to measure it."""

    size = 0

    def write(self, data: Any) -> int:
        self.size += (size := memoryview(data).nbytes)
        return super().write(memoryview(data).tobytes("A")) if self.size <= _LARGEST_COPY else size


class _Run:
    """One job's way through the cores."""

    def __init__(self, cores: Cores, job: Job, chunks: Sequence[Any]) -> None:
        self.cores, self.job, self.chunks = cores, job, chunks
        self.here = _Lane(lambda chunk: cores.threads.submit(job.run, chunk), 2 * cores.count)
        self.away: list[_Lane] = []
        self.finished: dict[int, Future[Any]] = {}
        self.sent = self.given = 0
        self.may_spread = True
        self.started = time.monotonic()
        self.demand = _Demand(cores.count)

    def results(self, advance: Callable[[int], None]) -> Iterator[Any]:
        try:
            while self.given < len(self.chunks):
                self._collect()
                self._spread_if_worthwhile()
                self._send()
                advance(self.given + len(self.finished))
                if self.given in self.finished:
                    yield self.finished.pop(self.given).result()
                    self.given += 1
                else:
                    lanes = (self.here, *self.away)
                    futures = [future for lane in lanes for future in lane.running.values()]
                    wait(futures, TRIAL_SECONDS / 2, FIRST_COMPLETED)
            self.cores.seconds_lost += self.demand.idle * self._elapsed()
        finally:
            for future in self.here.running.values():
                future.cancel()

    def _collect(self) -> None:
        for lane in (self.here, *self.away):
            if lane.overtaken and lane.overtaken.done():
                lane.overtaken, lane.proven = None, True
            for index in [index for index, future in lane.running.items() if future.done()]:
                future = lane.running.pop(index)
                if lane is not self.here and future.exception():
                    # If the task is at fault, it raises the same error here, with its traceback.
                    self._give_up(lane)
                    self._start(self.here, index)
                else:
                    lane.proven = True
                    self.finished[index] = future

    def _send(self) -> None:
        last = min(len(self.chunks), self.given + _AHEAD_PER_CORE * self.cores.count)
        for lane in (self.here, *self.away):
            while self.sent < last and len(lane.running) < self._room(lane) and not lane.overtaken:
                self._start(lane, self.sent)
                self.sent += 1
        for lane in self.away:
            if not self.here.running and not lane.proven and lane.running:
                self._take_back(lane)

    def _room(self, lane: _Lane) -> int:
        """A process's queue shortens near the end, so that all the cores finish together."""
        if lane is self.here:
            return lane.room
        return min(lane.room, 1 + (len(self.chunks) - self.sent) // self.cores.count)

    def _start(self, lane: _Lane, index: int) -> None:
        lane.running[index] = lane.submit(self.chunks[index])

    def _take_back(self, lane: _Lane) -> None:
        """Run a chunk of a process that is still starting, and send it no more until it has."""
        index = min(lane.running)
        lane.overtaken = lane.running.pop(index)
        self._start(self.here, index)

    def _give_up(self, lane: _Lane) -> None:
        """A thread takes the place of a process that failed. The next job starts a new one."""
        lane.room = 0
        if lane.process and lane.process in self.cores.processes:
            self.cores.processes.remove(lane.process)
            lane.process.close()
            self.here.room += 1

    def _elapsed(self) -> float:
        return time.monotonic() - self.started

    def _spread_if_worthwhile(self) -> None:
        elapsed = self._elapsed()
        if not self.may_spread or elapsed < TRIAL_SECONDS / 2 or not self.demand.measure():
            return
        done = self.given + len(self.finished)
        pace = elapsed / max(done, self.cores.count)
        left = pace * (len(self.chunks) - done)
        stake = self.demand.idle * left + self.cores.seconds_lost
        repays = left > TRIAL_SECONDS and (self.cores.processes or stake > WORTH_STARTING_SECONDS)
        if repays:
            # More chunks in a process's queue hide the time that messages take.
            self._spread(room=int(min(_AHEAD_PER_CORE, 1 + _QUEUED_SECONDS / pace)) if done else 1)

    def _spread(self, room: int) -> None:
        import cloudpickle

        from evalspec.workers.processes import Process

        copy = _BoundedCopy()
        try:
            cloudpickle.dump(self.job, copy)
        except RuntimeError:  # A thread filled a cache meanwhile; the next turn tries again.
            return
        self.may_spread = False
        if copy.size > _LARGEST_COPY:
            return
        pickled = copy.getvalue()
        for index, future in sorted(self.here.running.items(), reverse=True):
            if index == self.sent - 1 and future.cancel():
                del self.here.running[index]
                self.sent -= 1
        wanted = min(self.cores.count - 1, len(self.chunks) - self.sent)
        processes = self.cores.processes
        with suppress(OSError):  # Where no more processes may start, threads do the rest.
            processes.extend(Process() for _ in range(wanted - len(processes)))
        for process in processes[:wanted]:
            process.give(pickled)
            self.away.append(_Lane(process.submit, room, process))
        self.here.room = self.cores.count - len(self.away)
