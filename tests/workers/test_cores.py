import io
import os
import subprocess
import sys
import threading
import time
from contextlib import closing
from itertools import pairwise

import numpy as np
import pytest
from tables_for_models import simulated
from threadpoolctl import threadpool_limits
from workers import tasks

import evalspec
from evalspec import EvalspecError, spreading, workers
from evalspec.workers import Workers, one_blas_thread, progress
from evalspec.workers.processes import Process
from evalspec.workers.work import Work


@pytest.fixture(autouse=True)
def tasks_as_if_installed(monkeypatch):
    monkeypatch.setattr(workers.work, "_is_own", lambda module: False)


@pytest.fixture
def two(monkeypatch):
    monkeypatch.setattr(workers, "_usable_cores", lambda: 2)
    with closing(Workers(2)) as pool:
        yield pool


@pytest.mark.parametrize("count", [0, 1, 2, 50])
def test_results_are_a_plain_loops_bytes_in_its_order(two, count):
    matrix = np.random.default_rng(0).normal(size=(3000, 40))
    with threadpool_limits(1):
        expected = [tasks.noisy_product(matrix, seed) for seed in range(count)]

    assert list(two.map(tasks.noisy_product, matrix, range(count), "")) == expected
    assert list(Workers(1).map(tasks.noisy_product, matrix, range(count), "")) == expected


def test_an_error_arrives_as_it_was_raised_after_the_results_before_it(two):
    seen = []
    with pytest.raises(LookupError) as raised:
        seen.extend(two.map(tasks.fail_at, 5, range(40), ""))

    assert (seen, raised.value.args) == ([0, 1, 2, 3, 4], ("chunk", 5))
    assert list(two.map(tasks.fail_at, None, range(3), "")) == [0, 1, 2]


def test_only_a_few_chunks_are_computed_ahead_of_the_reader(two):
    started = []
    for read, _ in enumerate(two.map(list.append, started, range(500), "")):
        assert len(started) < read + 20


def test_tasks_inherit_numpys_handling_of_errors(two):
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        list(two.map(np.divide, 1.0, [1.0, 0.0], ""))


def test_blas_has_one_thread_within_and_its_own_number_afterwards(two):
    with one_blas_thread():
        pass
    with threadpool_limits(2):
        before = tasks.blas_threads(None, None)
        assert list(two.map(tasks.blas_threads, None, range(4), "")) == [{1}] * 4
        with one_blas_thread():
            with one_blas_thread():
                pass
            assert tasks.blas_threads(None, None) == {1}
        assert tasks.blas_threads(None, None) == before


def test_a_long_job_that_leaves_cores_idle_spreads_to_a_process(two, tmp_path):
    shared = (os.getpid(), tmp_path / "joined", False)

    found = list(two.map(tasks.until_another_process_helps, shared, range(800), ""))

    chunks, processes, threads = zip(*found, strict=True)
    assert list(chunks) == list(range(800))
    assert len(set(processes)) == 2
    assert set().union(*threads) == {1}


def test_a_short_job_starts_no_process(two, monkeypatch):
    monkeypatch.setattr(workers.Cores, "processes", lambda *_: pytest.fail("started a process"))
    monkeypatch.setattr(workers.cores, "WORTH_STARTING_SECONDS", 60)

    assert list(two.map(tasks.nap, 0.02, range(20), "")) == list(range(20))


def test_work_too_large_to_copy_stays_on_threads(two, monkeypatch):
    monkeypatch.setattr(workers.Cores, "processes", lambda *_: pytest.fail("started a process"))
    monkeypatch.setattr(workers.cores, "WORTH_STARTING_SECONDS", 0)
    monkeypatch.setattr(workers.work, "_LARGEST_COPY", 10)

    assert list(two.map(tasks.nap, 0.02, range(20), "")) == list(range(20))


def test_work_that_cannot_be_copied_stays_on_threads(two):
    found = two.map(tasks.fail_at, threading.Lock(), range(9), "", python_seconds=60)

    assert list(found) == list(range(9))


def test_a_process_serves_later_work_with_that_works_own_data(two, tmp_path):
    first, second = ((os.getpid(), tmp_path / name, False) for name in "ab")

    found = [
        {pid for _, pid, _ in two.map(tasks.until_another_process_helps, each, range(800), "")}
        for each in (first, second)
    ]

    assert found[0] == found[1] and len(found[0]) == 2
    assert second[1].exists()


def test_work_that_holds_the_lock_runs_one_chunk_at_a_time_here(two):
    found = list(two.map(tasks.timed_nap, 0.01, range(12), "", python_seconds=60))

    here = [span for process, *span in found if process == os.getpid()]
    assert here and all(end <= start for (_, end), (start, _) in pairwise(here))


@pytest.mark.parametrize("penalty", [0, 0.1])
def test_threads_that_switch_often_go_on_together_only_if_they_gain(two, monkeypatch, penalty):
    monkeypatch.setattr(workers.Cores, "processes", lambda *_: [])
    monkeypatch.setattr(workers.pace, "_switches", lambda: 1e6 * time.monotonic())
    running = set()

    def jostle(_, chunk):
        running.add(chunk)
        time.sleep(0.02)
        time.sleep(penalty * (others := len(running) - 1))
        running.remove(chunk)
        return others

    beside = list(two.map(jostle, None, range(24), ""))
    assert any(beside[12:]) == (not penalty)


def test_a_process_refuses_a_chunk_of_work_that_it_no_longer_holds():
    first, second = Work(tasks.nap, 0), Work(tasks.fail_at, None)
    with closing(Process()) as process:
        for work in (first, second):
            process.load(work, work.copy())

        with pytest.raises(ChildProcessError):
            process.run(first, 1)
        assert process.run(second, 2) == 2


def test_a_process_that_dies_loses_nothing(two, tmp_path):
    shared = (os.getpid(), tmp_path / "joined", True)

    found = list(two.map(tasks.until_another_process_helps, shared, range(800), ""))

    assert shared[1].exists()
    assert [chunk for chunk, *_ in found] == list(range(800))


def test_a_script_with_no_main_guard_runs_once_and_quietly(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import os, pathlib, sys\n"
        f"sys.path[:0] = {sys.path!r}\n"
        "from workers import tasks\n"
        "from evalspec import workers\n"
        "workers._usable_cores = lambda: 2\n"
        "workers.work._is_own = lambda module: False\n"
        "print('started', flush=True)\n"
        "pool, shared = workers.Workers(2), (os.getpid(), pathlib.Path('joined'), False)\n"
        "found = pool.map(tasks.until_another_process_helps, shared, range(800), 'work')\n"
        "print(len({process for _, process, _ in found}))\n"
        "pool.close()\n"
    )

    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)

    assert (done.stdout, done.stderr) == ("started\n2\n", "")


@pytest.mark.parametrize("jobs", [0, -1, 1.5, "2"])
def test_a_meaningless_number_of_jobs_is_refused(jobs):
    with pytest.raises(EvalspecError, match="1 or more"):
        Workers(jobs)


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_the_time_left_on_a_terminal_and_nothing_in_a_pipe(monkeypatch, terminal):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "_REDRAW_SECONDS", 0)

    list(Workers(1).map(tasks.nap, 0.001, range(4), "cv of [red]x"))

    shown = stream.getvalue()
    assert all(each in shown for each in ("[red]x", "50%", "s left")) if terminal else not shown


def thread_after(seconds, chunk):
    time.sleep(seconds)
    return chunk, threading.get_ident()


def test_light_chunks_stay_on_the_calling_thread_unless_they_prove_long(two, monkeypatch):
    here = threading.get_ident()
    monkeypatch.setattr(workers, "TRIAL_SECONDS", float("inf"))
    assert list(two.map(thread_after, 0, range(9), "", is_light=True)) == [
        (chunk, here) for chunk in range(9)
    ]

    monkeypatch.setattr(workers, "TRIAL_SECONDS", 0.001)
    monkeypatch.setattr(workers, "WORTH_STARTING_SECONDS", 0.001)
    chunks, threads = zip(*two.map(thread_after, 0.002, range(9), "", is_light=True), strict=True)
    assert chunks == tuple(range(9))
    assert here not in threads[1:]


def test_a_large_fit_cut_into_parts_is_the_same_on_one_core_or_two(monkeypatch):
    table, helped = simulated(n=40_000), []
    spec = "fit event ~ x + kind * z; compare count ~ ns(x, 3) + kind as poisson by cv(3)"
    whole = [each.table for each in evalspec.run(spec, table, jobs=1).results]
    monkeypatch.setattr(workers, "_usable_cores", lambda: 2)
    monkeypatch.setattr(spreading, "_LEAST_FLOPS", 10_000)
    share = workers.Cores.share
    monkeypatch.setattr(workers.Cores, "share", lambda *given: helped.append(1) or share(*given))

    alone = evalspec.run(spec, table, jobs=1)
    assert not helped
    assert evalspec.run(spec, table, jobs=2).to_json() == alone.to_json()
    assert helped
    for found, expected in zip(alone.results, whole, strict=True):
        assert found.table.to_numpy() == pytest.approx(expected.to_numpy(), rel=1e-8, abs=1e-12)
