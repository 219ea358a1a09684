"""A worker process, for chunks that hold Python's interpreter lock and so cannot share a process.

It is a new interpreter at the end of two pipes. `multiprocessing` would fork a threaded process or
run the user's script a second time, and loky warns of leaked semaphores when it is stopped early.

Its imports take a second, so it is kept for later sessions, without its data. It ends with its
parent, or after `startup.IDLE_SECONDS` without work.
"""

import atexit
import gc
import importlib
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from io import BufferedReader, BufferedWriter
from pathlib import Path
from typing import IO, Any, cast
from weakref import WeakSet, ref

from evalspec.startup import start_worker
from evalspec.workers.work import Copy, Work

_WATCH_SECONDS = 0.5
_SET_BY_SKLEARN = ("KMP_DUPLICATE_LIB_OK", "KMP_INIT_AT_FORK")  # On import, in the worker too.


class Process:
    """Runs chunks of the work that it last loaded. Any error ends it, with `ChildProcessError`."""

    def __init__(self, child: subprocess.Popen[bytes] | None = None) -> None:
        self._surroundings = _surroundings()
        self._child = child or start_worker()
        self._pipes = threading.RLock()  # Held from a request to its reply.
        self._loaded: ref[Work] | None = None
        self.rehearsed = set[frozenset[str]]()  # The modules of each kind of work that it has run.
        _started.add(self)

    @property
    def is_usable(self) -> bool:
        """Whether it is alive, and as one that started now would be."""
        return self._child.poll() is None and self._surroundings == _surroundings()

    def holds(self, work: Work) -> bool:
        return self._loaded is not None and self._loaded() is work

    def load(self, work: Work, copy: Copy) -> None:
        with self._pipes:
            self._ask(copy.pickled)
            self._loaded = ref(work)

    def run(self, work: Work, chunk: Any) -> Any:
        import cloudpickle

        with self._pipes:
            # Loads queue up while the process starts, and need not get their turns in order.
            if not self.holds(work):
                raise ChildProcessError
            return self._ask(cloudpickle.dumps([chunk]))

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """If the process fails, the function runs here, where any error of its own is raised."""
        work = Work(_called, function)
        with suppress(ChildProcessError):
            if copy := work.copy():
                self.load(work, copy)
                return self.run(work, arguments)
        return function(*arguments)

    def unload(self, work: Work) -> None:
        with self._pipes:
            if self.holds(work):
                self._loaded = None
                self._ask(pickle.dumps(None))

    def release(self) -> None:
        """Leaves it for another session."""
        _kept.append(self)

    def close(self) -> None:
        self._loaded = None
        self._child.kill()
        with self._pipes, suppress(OSError), self._child:  # Leaving it closes the pipes.
            pass
        self._child.wait()

    def disown(self) -> None:
        """For a fork of the parent, which must neither use the pipes nor hold them open."""
        for pipe in (self._child.stdin, self._child.stdout):
            cast(BufferedReader | BufferedWriter, pipe).raw.close()  # With no flush, and no lock.
        self._child.stdin = self._child.stdout = None
        self._child.returncode = 0  # So nothing here signals it, or waits for it.
        self._pipes = threading.RLock()

    def _ask(self, request: bytes) -> Any:
        try:
            with self._pipes:
                _send(cast(IO[bytes], self._child.stdin), request)
                return pickle.load(cast(IO[bytes], self._child.stdout))
        except Exception as error:
            self.close()
            raise ChildProcessError from error


def _called(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    return function(*arguments)


_started = WeakSet[Process]()
_kept: list[Process] = []  # Those that no session holds. Popping one is atomic.


def topped_up(held: list[Process], wanted: int) -> list[Process]:
    """Those of `held` that are usable, then kept ones and new ones, as far as the system allows."""
    usable: list[Process] = []
    with suppress(IndexError):
        while held or len(usable) < wanted:
            if (process := (held or _kept).pop()).is_usable:
                usable.append(process)
            else:
                process.close()
    with suppress(OSError):
        usable.extend(Process() for _ in range(wanted - len(usable)))
    return usable


def _surroundings() -> tuple[object, ...]:
    """What a process takes from its parent as it starts."""
    variables = {name: value for name, value in os.environ.items() if name not in _SET_BY_SKLEARN}
    with suppress(OSError):  # The directory may have been deleted.
        variables[""] = str(Path.cwd())
    return variables, *sys.path


@atexit.register
def _close_all() -> None:
    for process in list(_started):
        process.close()


def _disown_all() -> None:
    while _started:
        _started.pop().disown()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_disown_all)


def serve(parent: int, idle_seconds: float) -> None:
    """The worker's whole life. A request is new work, a chunk in a list, or None to unload."""
    import cloudpickle

    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # A stray print must not reach the pipe.
    work: Any = None
    last_asked = time.monotonic()

    def watch() -> None:
        """The end of its input would not be seen during a chunk."""
        while work or time.monotonic() - last_asked < idle_seconds:
            if sys.platform != "win32" and os.getppid() != parent:
                break
            time.sleep(_WATCH_SECONDS)
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
    while True:
        request, last_asked = pickle.load(sys.stdin.buffer), time.monotonic()
        if isinstance(request, list):
            _send(replies, cloudpickle.dumps(work.run(*request)))
            continue
        work = request
        _send(replies, pickle.dumps(None))
        if work is None:
            gc.collect()  # Samples and their caches refer to each other.
            gc.freeze()  # What is left was imported, and need not be searched again.
            importlib.invalidate_caches()  # The next work may be in a file that is new.


def _send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(message)
    pipe.flush()
