"""Work that candidates and folds have in common, done once."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from threading import Lock
from typing import Any, TypeVar

Value = TypeVar("Value")

_BUDGET = 600_000_000  # Bytes. A thousand designs of a large table must not all stay.


@dataclass
class _Entry:
    lock: Lock = field(default_factory=Lock)
    value: Any = None
    done: bool = False


class Cache:
    """Safe to share between threads, and empty once it has travelled to another process."""

    def __init__(self, budget: int = _BUDGET) -> None:
        self._budget = budget
        self._entries: dict[Hashable, _Entry] = {}
        self._sizes: dict[Hashable, int] = {}
        self._lock = Lock()

    def __reduce__(self) -> tuple[type["Cache"], tuple[()]]:
        return Cache, ()

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """A value that has `nbytes` may be forgotten, and is then computed again."""
        entry = self._entries.get(key) or self._entries.setdefault(key, _Entry())
        if not entry.done:
            with entry.lock:
                if not entry.done:
                    entry.value, entry.done = compute(), True
                    self._make_room(key, getattr(entry.value, "nbytes", 0))
        return entry.value

    def clear(self) -> None:
        """Frees everything now, down to the caches of what it holds.

        Values point back at the sample that owns the cache, so the garbage collector would take its
        time over them, and meanwhile every new array would need new memory.
        """
        entries, self._entries, self._sizes = self._entries, {}, {}
        for entry in list(entries.values()):
            _clear_within(entry.value)

    def _make_room(self, key: Hashable, nbytes: int) -> None:
        if nbytes < self._budget // 10_000:
            return
        with self._lock:
            self._sizes[key] = nbytes
            # The newest few always stay: one fit needs them together, however large they are.
            while len(self._sizes) > 5 and sum(self._sizes.values()) > self._budget:
                oldest = next(iter(self._sizes))
                del self._sizes[oldest]
                self._entries.pop(oldest, None)


def _clear_within(value: Any) -> None:
    if isinstance(value, dict | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            _clear_within(each)
    elif isinstance(cache := getattr(value, "cache", None), Cache):
        cache.clear()
