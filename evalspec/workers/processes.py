"""A worker process, for chunks that hold Python's interpreter lock and so cannot share a process.

It is a new interpreter at the end of two pipes. `multiprocessing` would fork a threaded process or
run the user's script a second time, and loky warns of leaked semaphores when it is stopped early.
This one ends when its input does, so it does not outlive its parent.
"""

import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO, Any, cast
from weakref import ref

import cloudpickle

from evalspec.workers.work import Work

_PROGRAM = f"""
from evalspec.startup import prepare_process
prepare_process()
from {__name__} import serve
serve()
"""


class Process:
    """Runs chunks of the work that it last loaded. Any error ends it, with `ChildProcessError`."""

    def __init__(self) -> None:
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        )
        self._pipes = threading.RLock()  # Held from a request to its reply.
        self._loaded: ref[Work] | None = None
        self.is_closed = False

    def load(self, work: Work, pickled: bytes) -> None:
        with self._pipes:
            self._ask(pickled)
            self._loaded = ref(work)

    def run(self, work: Work, chunk: Any) -> Any:
        with self._pipes:
            # Loads queue up while the process starts, and need not get their turns in order.
            if self._loaded is None or self._loaded() is not work:
                raise ChildProcessError
            return self._ask(cloudpickle.dumps(chunk))

    def close(self) -> None:
        self.is_closed = True
        self._child.kill()
        with self._pipes, suppress(OSError), self._child:  # Leaving it closes the pipes.
            pass
        self._child.wait()

    def _ask(self, request: bytes) -> Any:
        try:
            with self._pipes:
                _send(cast(IO[bytes], self._child.stdin), request)
                return pickle.load(cast(IO[bytes], self._child.stdout))
        except Exception as error:
            self.close()
            raise ChildProcessError from error


def serve() -> None:
    """The worker's whole life."""
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # A stray print must not reach the pipe.
    while True:
        request = pickle.load(sys.stdin.buffer)
        if isinstance(request, Work):
            work, reply = request, None
        else:
            reply = work.run(request)
        _send(replies, cloudpickle.dumps(reply))


def _send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(message)
    pipe.flush()
