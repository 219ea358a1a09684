"""A worker process, for chunks that hold Python's interpreter lock and so cannot share a process.

loky starts it: unlike `multiprocessing`, that neither forks a threaded process nor imports the
user's script a second time.
"""

import pickle
import signal
from concurrent.futures import BrokenExecutor, Future
from typing import Any

from joblib.externals.loky import ProcessPoolExecutor

from evalspec.engine.job import Job

_IDLE_SECONDS = 120  # So that a worker does not long outlive a parent that was killed.

_job: Job  # Set in the worker only.


class Process:
    """Runs chunks of the job that it was last given, one at a time."""

    def __init__(self) -> None:
        self._executor = ProcessPoolExecutor(
            max_workers=1,
            timeout=_IDLE_SECONDS,
            # Ctrl-C reaches the whole process group, and is the parent's to handle.
            initializer=signal.signal,
            initargs=(signal.SIGINT, signal.SIG_IGN),
            env={"PYTHONWARNINGS": "ignore"},
        )

    def give(self, pickled_job: bytes) -> None:
        self._submit(_keep, pickled_job)

    def submit(self, chunk: Any) -> Future[Any]:
        return self._submit(_run, chunk)

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)

    def _submit(self, function: Any, argument: Any) -> Future[Any]:
        try:
            return self._executor.submit(function, argument)
        except (BrokenExecutor, OSError) as error:
            failed: Future[Any] = Future()
            failed.set_exception(error)
            return failed


def _keep(pickled_job: bytes) -> None:
    global _job
    # Forgotten first, so that a job that fails to load can never leave the last one in its place.
    globals().pop("_job", None)
    _job = pickle.loads(pickled_job)


def _run(chunk: Any) -> Any:
    return _job.run(chunk)
