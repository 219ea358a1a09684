"""The stopwatch, which gives every contestant its best showing."""

import gc
import os
import shutil
import signal
import subprocess
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import joblib
import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

import evalspec
from speed import commands, data
from speed.job import Check, Job, Peer, RPeer
from speed.loops import spread
from speed.outcomes import Outcome, Race, Reading, Timing

PATIENCE_SECONDS = 1.5  # A timing is repeated until this much has been spent on it,
MOST_RUNS = 6  # or it has run this often.
LIMIT_SECONDS = 40
_LONG_SECONDS = 6  # A peer that takes longer gains little from being warm.
_NO_PACKAGE = 3  # The exit status of peers.R.
_WARM_UP = """
    fit y ~ ns(x1, 3); fit claims ~ x1 as negbin; fit cost ~ x1 as gamma
    compare event ~ {x1, lasso(x1..x5), forward(x1..x5)}; bootstrap coef from y ~ x1
"""

Setting = Callable[[], AbstractContextManager[Any]]


class LeftOut(Exception):
    """A peer is not installed."""


class TooSlow(Exception):
    """A timing passed `LIMIT_SECONDS`."""


@dataclass(frozen=True)
class Bench:
    alone: bool = False
    cpu: bool = False

    def warm_up(self) -> None:
        """Import what evalspec and the peers need, and start the peers' processes."""
        if self.cpu:
            os.environ["LOKY_MAX_CPU_COUNT"] = "1"  # evalspec counts cores with joblib too.
        warnings.simplefilter("ignore")
        evalspec.run(_WARM_UP, data=data.survey(200))
        if not self.alone:
            commands.keep_bytecode()
            with _processes():
                spread(_import_peers, range(joblib.cpu_count()))
        gc.freeze()  # Collections no longer walk the imported modules, in anybody's time.

    def measure(self, job: Job | Check) -> Outcome:
        """Never raises: a failure is part of the outcome."""
        try:
            if isinstance(job, Job):
                return self._race(job)
            # A first run pays for new memory, which would flatter whatever is timed after it.
            return Reading(job, job.figure(lambda work: self._best(work, least_runs=2)[0]))
        except Exception as error:
            kind = Race if isinstance(job, Job) else Reading
            return kind(job, faults=(f"evalspec failed: {_reason(error)}",))

    def _race(self, job: Job) -> Race:
        given = job.data()
        job.ours(given)  # It may have to compile a solver.
        ours, expected = self._best(partial(job.ours, given))
        ways = commands.interfaces(job.ours.text, given) if job.every_interface else {}
        interfaces = tuple(Timing(name, self._best(way)[0]) for name, way in ways.items())
        timings, faults, left_out = [], [], []
        for peer in () if self.alone else job.peers:
            name = peer.name if isinstance(peer, Peer) else f"R {peer.name}"
            try:
                time_peer = self._in_python if isinstance(peer, Peer) else self._in_r
                seconds, answer = time_peer(peer, given)
            except (LeftOut, ModuleNotFoundError):
                left_out.append(name)
            except Exception as error:
                faults.append(f"{name} failed: {_reason(error)}")
            else:
                timings.append(Timing(name, seconds, isinstance(peer, Peer) and peer.expert))
                if not (gap := _gap(expected, answer)) <= job.tolerance:
                    faults.append(f"{name} differs by {gap:.2g}, over {job.tolerance:.2g}")
        return Race(job, ours, tuple(timings), tuple(faults), tuple(left_out), interfaces)

    def _in_python(self, peer: Peer, given: Any) -> tuple[float, Any]:
        work = partial(peer.run, given)
        if self.cpu:
            return self._best(work, [_one_thread])
        if peer.plain_loop:
            return self._best(work, [_one_thread, nullcontext], least_runs=2)
        # A first run may have to start the processes again.
        return self._best(work, [_processes, _processes, _one_thread, nullcontext], least_runs=2)

    def _in_r(self, peer: RPeer, table: pd.DataFrame) -> tuple[float, Any]:
        if not shutil.which("Rscript"):
            raise LeftOut
        with TemporaryDirectory() as folder:
            Path(folder, "names").write_text("\n".join(table.columns) + "\n")
            Path(folder, "cells").write_bytes(table.to_numpy(float).tobytes(order="F"))
            Path(folder, "job.R").write_text(peer.code + "\n")
            script, clock = Path(__file__).with_name("peers.R"), "cpu" if self.cpu else "wall"
            words = [
                "Rscript",
                script,
                folder,
                joblib.cpu_count(),
                clock,
                PATIENCE_SECONDS,
                *peer.packages,
            ]
            with self._limited():
                done = _run_with_forks(list(map(str, words)))
        if done.returncode == _NO_PACKAGE:
            raise LeftOut
        done.check_returncode()
        seconds, *answer = map(float, done.stdout.split())
        return seconds, answer

    def _best(
        self,
        work: Callable[[], Any],
        settings: Sequence[Setting] = (nullcontext,),
        least_runs: int = 1,
    ) -> tuple[float, Any]:
        """The least time of a few runs, which take the settings in turn, and the answer."""
        clock = _cpu_seconds if self.cpu else time.perf_counter
        spent: list[float] = []
        for setting in islice(cycle(settings), MOST_RUNS):
            with setting(), self._limited():
                started = clock()
                answer = work()
                spent.append(clock() - started)
            is_enough = len(spent) >= least_runs or sum(spent) > _LONG_SECONDS
            if sum(spent) > PATIENCE_SECONDS and is_enough:
                break
        return min(spent), answer

    @contextmanager
    def _limited(self) -> Iterator[None]:
        def stop(*_: object) -> None:
            raise TooSlow(f"stopped after {LIMIT_SECONDS} s")

        timer, alarm = (
            (signal.ITIMER_PROF, signal.SIGPROF)
            if self.cpu
            else (signal.ITIMER_REAL, signal.SIGALRM)
        )
        signal.signal(alarm, stop)
        signal.setitimer(timer, LIMIT_SECONDS)
        try:
            yield
        finally:
            signal.setitimer(timer, 0)


def _run_with_forks(words: list[str]) -> subprocess.CompletedProcess[str]:
    """Stopping the command stops its forks, which would take a core from the next timings."""
    with subprocess.Popen(
        words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        try:
            printed, errors = process.communicate()
        except BaseException:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    return subprocess.CompletedProcess(words, process.returncode, printed, errors)


def _processes() -> AbstractContextManager[Any]:
    return joblib.parallel_config(n_jobs=-1)


def _one_thread() -> AbstractContextManager[Any]:
    return _thread_pools().limit(limits=1)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _import_peers(_: int) -> None:
    for module in ("fits", "resampling", "scoring", "searching"):
        import_module(f"speed.{module}")
    warnings.simplefilter("ignore")


def _cpu_seconds() -> float:
    used = os.times()
    return time.process_time() + used.children_user + used.children_system


def _gap(ours: Any, theirs: Any) -> float:
    """The largest relative difference; NaN, which passes no tolerance, where one is missing."""
    ours, theirs = (np.ravel(np.asarray(each, dtype=float)) for each in (ours, theirs))
    if ours.shape != theirs.shape:
        return np.nan
    return np.max(np.abs(ours - theirs) / np.maximum(np.abs(theirs), 1e-12), initial=0)


def _reason(error: Exception) -> str:
    text = getattr(error, "stderr", None) or f"{type(error).__name__}: {error}"
    return " ".join(text.split())[:300]
