"""Settings of the whole Python process, changed only for as long as some thread needs them."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps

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
