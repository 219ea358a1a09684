"""Chunks on the workers of a Dask cluster."""
# mypy: allow-untyped-calls, allow-any-generics

import hashlib
import logging
import pickle
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from importlib.metadata import version
from itertools import islice
from typing import Any

import cloudpickle
from distributed import Client, Future, KilledWorker, wait
from distributed.comm.addressing import get_address_host_port

from evalspec.errors import EvalspecError
from evalspec.host import ignoring_warnings
from evalspec.workers.work import Work

CONNECT_SECONDS = 3
WORKER_WAIT_SECONDS = 30.0
_POLL_SECONDS = 0.25
_AHEAD_PER_THREAD = 4
_SMALL_ARRAY_BYTES = 65_536


class Cluster:
    """A connection to a scheduler that someone else started, and that outlives it."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._arrays: dict[str, Future] = {}
        try:
            # Checked first: a client takes a malformed address badly, and an empty one for none.
            get_address_host_port(address)
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, TypeError, ValueError) as error:  # TypeError: TLS is not set up.
            why = "" if isinstance(error, OSError) else f": {error}"
            hint = "start one with `dask scheduler`, and give the tcp:// address that it prints"
            raise EvalspecError(
                f"cannot reach a scheduler at `{address}`{why}", hint=hint
            ) from error

    def map(
        self, work: Work, chunks: Sequence[Any], advance: Callable[[int], None], holds_lock: bool
    ) -> Iterator[Any]:
        waiting = iter(chunks)
        running: deque[Future] = deque()
        threads = self._threads()
        loaded = self._send(work)
        for done in range(len(chunks)):
            for chunk in islice(waiting, max(0, _AHEAD_PER_THREAD * threads - len(running))):
                # Wrapped, or Dask would look inside a list or a tuple for tasks of its own.
                argument = cloudpickle.dumps(chunk)
                running.append(self._client.submit(_run, loaded, argument, pure=False))
            while not self._finished(running[0]):
                threads = self._threads()
                advance(done)
            yield self._result(running.popleft())
            advance(done + 1)

    def close(self) -> None:
        self._arrays.clear()
        # Closing a client that has lost its scheduler logs a traceback, after our own error.
        logger = logging.getLogger("distributed.client")
        logger.addFilter(silence := lambda record: False)
        try:
            self._client.close(timeout=CONNECT_SECONDS)
        except TimeoutError:
            pass
        finally:
            logger.removeFilter(silence)

    def _send(self, work: Work) -> Future:
        """Load the work on the cluster. A large array that earlier work had does not travel again.

        The data goes as tasks, which the scheduler keeps: scattered data dies with its worker.
        """
        arrays: list[memoryview] = []

        def in_line(buffer: pickle.PickleBuffer) -> bool:
            small = buffer.raw().nbytes < _SMALL_ARRAY_BYTES
            arrays.extend([] if small else [buffer.raw()])
            return small

        pickled = cloudpickle.dumps(work, protocol=5, buffer_callback=in_line)
        digests = [hashlib.sha256(array).hexdigest() for array in arrays]
        with ignoring_warnings("Sending large graph"):
            for digest, array in zip(digests, arrays, strict=True):
                if digest not in self._arrays:
                    self._arrays[digest] = self._client.submit(bytes, bytes(array), pure=False)
            parts = [self._arrays[digest] for digest in digests]
            return self._client.submit(_load, version("evalspec"), pickled, *parts, pure=False)

    def _threads(self) -> int:
        """How many chunks the cluster can run at once. Waits a while for it to have a worker."""
        deadline = time.monotonic() + WORKER_WAIT_SECONDS
        try:
            while not (threads := sum(self._client.nthreads().values())):
                if time.monotonic() > deadline:
                    hint = f"start one with `dask worker {self._address}`"
                    raise EvalspecError(
                        f"the scheduler at `{self._address}` has no workers", None, hint
                    )
                time.sleep(_POLL_SECONDS)
        except (OSError, RuntimeError) as error:
            raise self._lost() from error
        return threads

    def _finished(self, future: Future) -> bool:
        try:
            with self._client.as_current():
                wait(future, _POLL_SECONDS)
        except TimeoutError:
            return False
        except CancelledError as error:
            raise self._lost() from error
        return True

    def _result(self, future: Future) -> Any:
        try:
            return future.result()
        except KilledWorker as error:
            hint = "they may be out of memory: see their logs, and `dask worker --memory-limit`"
            raise EvalspecError("one chunk ended each worker that tried it", None, hint) from error
        except ModuleNotFoundError as error:
            hint = "install the same evalspec on every worker"
            raise EvalspecError(f"a worker cannot import `{error.name}`", None, hint) from error
        except CancelledError as error:
            raise self._lost() from error

    def _lost(self) -> EvalspecError:
        hint = "check that it is still running, and run the spec again"
        return EvalspecError(f"lost the scheduler at `{self._address}`", hint=hint)


def _load(wanted: str, pickled: bytes, *arrays: bytes) -> Work:
    if (found := version("evalspec")) != wanted:
        message = f"a worker has evalspec {found}, and this machine has {wanted}"
        raise EvalspecError(message, hint="install the same evalspec on every worker")
    return pickle.loads(pickled, buffers=[bytearray(array) for array in arrays])


def _run(work: Work, pickled_chunk: bytes) -> Any:
    return work.run(pickle.loads(pickled_chunk))
