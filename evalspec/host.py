"""Settings of the whole Python process, changed only for as long as some thread needs them."""

import gc
import random
import re
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import wraps
from typing import cast

# Room for the deepest expression that the limits allow, at a few calls for each level.
_RECURSION_LIMIT = 30_000


def shared_by_threads(change: Callable[[], Iterator[None]]) -> Callable[[], Iterator[None]]:
    """Lets threads overlap in `change`: the first to enter makes it, and the last undoes it.

    Were each to put back what it found, one would undo the change while another needs it, and
    that other would then leave it in place for good.
    """
    lock, undo, holders = threading.Lock(), ExitStack(), 0

    @wraps(change)
    def held() -> Iterator[None]:
        nonlocal holders
        with lock:
            if not holders:
                undo.enter_context(contextmanager(change)())
            holders += 1
        try:
            yield
        finally:
            with lock:
                holders -= 1
                if not holders:
                    undo.close()

    return held


@contextmanager
@shared_by_threads
def room_to_recurse() -> Iterator[None]:
    """Raises Python's recursion limit enough to walk any expression."""
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(max(before, _RECURSION_LIMIT))
    try:
        yield
    finally:
        sys.setrecursionlimit(before)


@contextmanager
@shared_by_threads
def without_collecting() -> Iterator[None]:
    """While many objects are made that last, the search for garbage among them is time lost."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _RaisedHere:
    """Stands where a warning filter has its pattern, to match in one thread and for a while."""

    pattern = "(?!)"  # scikit-learn copies filters by their patterns. A copy matches nothing.

    def __init__(self, message: str) -> None:
        self.thread: int | None = threading.get_ident()
        self._message = message

    def match(self, text: str) -> bool:
        return threading.get_ident() == self.thread and bool(re.match(self._message, text))


@contextmanager
def ignoring_warnings(message: str = "") -> Iterator[None]:
    """Ignores this thread's warnings: all, or those that start with the pattern `message`.

    `warnings.catch_warnings` would silence every thread, and it puts back the filters that it
    found, so two threads that overlap in it can leave an "ignore" in place for good.
    """
    pattern = _RaisedHere(message)
    entry, filters = ("ignore", pattern, Warning, None, 0), cast(list[object], warnings.filters)
    filters.insert(0, entry)
    try:
        yield
    finally:
        pattern.thread = None  # Another thread's `catch_warnings` may keep a copy of the entry.
        with suppress(ValueError):
            filters.remove(entry)


@contextmanager
@shared_by_threads
def keeping_warning_filters() -> Iterator[None]:
    """For scikit-learn, whose own uses of `catch_warnings` overlap when threads call it."""
    with warnings.catch_warnings():  # noqa: TID251
        yield


@contextmanager
def keeping_random_state() -> Iterator[None]:
    """For an import of Rich, which draws from the stream that a user's `random.seed` began."""
    state = random.getstate()
    try:
        yield
    finally:
        random.setstate(state)
