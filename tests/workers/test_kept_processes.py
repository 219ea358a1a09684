"""A worker process outlives its session, and must do no harm by it."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from tables_for_models import simulated
from workers import tasks

import evalspec
from evalspec import workers
from evalspec.workers import Workers, processes
from evalspec.workers.work import Work

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses signals and fork")
# `eval` is a task from the standard library, so a process may run it.
WHO = "(__import__('time').sleep(0.001 if __import__('os').path.exists(flag) else 0.05), "
WHO += "(me := __import__('os').getpid()) == parent or open(flag, 'w').close(), me)[-1]"
SCRIPT = """
import os, sys, time
from evalspec import workers
from evalspec.workers import processes
workers._usable_cores = lambda: 2
pool = workers.Workers(2)
assert list(pool.map(pow, 2, range(4), "", python_seconds=60)) == [1, 2, 4, 8]
pool.close()
[kept] = processes._kept
print(kept._child.pid, flush=True)
"""


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(workers, "_usable_cores", lambda: 2)
    yield
    processes._close_all()


def helper(flag):
    """The process that helps a new session."""
    chunks = [{"flag": str(flag), "parent": os.getpid()} for _ in range(600)]
    chunks[-1]["flag"] += "-rehearsal"
    with closing(Workers(2)) as pool:
        [found] = set(pool.map(eval, WHO, chunks, "", python_seconds=60)) - {os.getpid()}
    return found


def soon(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def has_ended(process):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(process)], capture_output=True).stdout
    return state.strip()[:1] in (b"", b"Z")


def test_the_next_session_has_the_same_process_and_one_beside_it_another(tmp_path):
    first = helper(tmp_path / "a")
    with ThreadPoolExecutor(2) as threads:
        both = set(threads.map(helper, [tmp_path / "b", tmp_path / "c"]))

    assert first in both and len(both) == 2


@pytest.mark.parametrize("change", ["directory", "variable", "path"])
def test_a_process_is_ended_when_its_surroundings_have_changed(tmp_path, monkeypatch, change):
    [first] = processes.topped_up([], 1)
    first.release()
    assert first.is_usable
    match change:
        case "directory":
            monkeypatch.chdir(tmp_path)
        case "variable":
            monkeypatch.setenv("SOME_SETTING", "1")
        case "path":
            monkeypatch.syspath_prepend(tmp_path)

    assert processes.topped_up([], 1) != [first]
    assert has_ended(first._child.pid)


def test_a_users_own_code_stays_out_of_processes():
    with closing(Workers(2)) as pool:
        assert list(pool.map(tasks.nap, 0, range(9), "", python_seconds=60)) == list(range(9))
        assert not pool._pool._processes


def test_a_process_is_ended_with_a_session_that_left_results_unread():
    with closing(Workers(2)) as pool:
        results = pool.map(pow, 2, range(99), "", python_seconds=60)
        next(results)
        [process] = pool._pool._processes

    assert has_ended(process._child.pid)


def test_a_thread_that_outlasts_the_main_one_can_read_a_file(tmp_path):
    simulated(n=30).to_csv(file := tmp_path / "table.csv", index=False)
    script = f"""
import threading, evalspec
run = lambda: print(evalspec.run("fit y ~ x", {str(file)!r}).to_json())
run()
threading.Thread(target=lambda: threading.main_thread().join() or run()).start()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)

    assert done.stderr == "" and done.stdout.count("sha256") == 2


def test_a_process_lets_go_of_the_data_and_then_ends_by_itself(monkeypatch, tmp_path):
    monkeypatch.setattr("evalspec.startup.IDLE_SECONDS", 3)
    marker = tmp_path / "freed"
    # The chunk leaves an object in the shared list, which makes a file when it is freed.
    freed = f"type('Freed', (), {{'__del__': lambda _: open({str(marker)!r}, 'w').close()}})()"
    work = Work(list.append, [])

    class Made:
        def __reduce__(self):
            return eval, (freed, {})

    with closing(processes.Process()) as process:
        process.load(work, work.copy())
        process.run(work, Made())
        assert not marker.exists()
        process.unload(work)
        assert soon(marker.exists) and process.is_usable
        assert soon(lambda: not process.is_usable)


@pytest.mark.parametrize(
    "ending",
    [
        "",
        "os._exit(0)",
        """
if not (fork := os.fork()):
    assert not kept.is_usable
    sys.exit()
assert os.waitpid(fork, 0)[1] == 0 and kept.is_usable
""",
    ],
)
def test_a_process_ends_quietly_with_its_parent_but_not_with_a_fork(ending):
    quiet_fork = "ignore:This process:DeprecationWarning"
    command = [sys.executable, "-X", "dev", "-W", quiet_fork, "-c", SCRIPT + ending]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)

    assert (done.returncode, done.stderr) == (0, "")
    assert soon(lambda: has_ended(int(done.stdout)))


def test_boosting_is_the_same_on_one_core_and_with_a_kept_process(monkeypatch):
    table, spec = simulated(n=300), "compare y ~ boost(x + z + kind, 70) by cv(10)"
    expected = evalspec.run(spec, table, jobs=1).to_json()
    assert evalspec.run(spec, table, jobs=2).to_json() == expected
    assert soon(lambda: processes._kept[-1].rehearsed)
    kept, helped, run = processes._kept[-1], [], processes.Process.run
    monkeypatch.setattr(processes.Process, "run", lambda *all: helped.append(all[0]) or run(*all))

    assert evalspec.run(spec, table, jobs=2).to_json() == expected
    assert set(helped) == {kept}
    assert soon(lambda: kept._loaded is None)
