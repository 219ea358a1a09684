"""A worker process, for chunks that hold Python's interpreter lock and so cannot share a process.

It is a new interpreter at the end of two pipes. `multiprocessing` would fork a threaded process or
run the user's script a second time, and loky warns of leaked semaphores when it is stopped early.
This one ends when its input does, so it does not outlive its parent.
"""

import os
import pickle
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import IO, Any, cast

import cloudpickle

from evalspec.workers.job import Job

_PROGRAM = f"""
from evalspec.startup import prepare_process
prepare_process()
from {__name__} import serve
serve()
"""


class Process:
    """Runs chunks of the job that it was last given, in order. Any error ends it."""

    def __init__(self) -> None:
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        )
        self._requests = cast(IO[bytes], self._child.stdin)
        self._replies = cast(IO[bytes], self._child.stdout)
        # A thread for each pipe, so that neither a full one nor an empty one holds up the caller.
        self._writer, self._reader = ThreadPoolExecutor(1), ThreadPoolExecutor(1)

    def give(self, pickled_job: bytes) -> None:
        self._writer.submit(_send, self._requests, pickled_job)

    def submit(self, chunk: Any) -> Future[Any]:
        self._writer.submit(_send, self._requests, cloudpickle.dumps(chunk))
        return self._reader.submit(pickle.load, self._replies)

    def close(self) -> None:
        self._child.kill()
        self._writer.shutdown()
        self._reader.shutdown()
        with suppress(OSError), self._child:  # Leaving it closes the pipes.
            pass
        self._child.wait()


def serve() -> None:
    """The worker's whole life."""
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # A stray print must not reach the pipe.
    job: Job = pickle.load(sys.stdin.buffer)
    while True:
        request = pickle.load(sys.stdin.buffer)
        if isinstance(request, Job):
            job = request
        else:
            _send(replies, cloudpickle.dumps(job.run(request)))


def _send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(message)
    pipe.flush()
