"""How much the threads gain on one piece of work, measured as they run it."""

import sys
import time

from numpy import median

TRIAL_SECONDS = 0.06  # How long the threads run before their pace is judged.
_SETTLING_SECONDS = 2.0  # The most that they run before that trial begins.
_BUSY_ENOUGH = 0.85  # Threads that keep this share of the cores busy gain nothing from processes.
GLANCE_SECONDS = 0.015  # Long enough to count their switches.
# In a second. A false alarm costs a short job a tenth of its time, so that needs a clearer sign.
_MANY_SWITCHES, _VERY_MANY_SWITCHES = 12_000, 32_000
_SHORT_SECONDS = 0.7
_LEAST_GAIN = 1.15  # Of all the threads over one.


class Pace:
    """Threads lose time in two ways. They may sleep, which leaves cores idle.

    Or they may jam: each short call of NumPy hands Python's lock to another thread, which keeps the
    cores busy at half the speed of one. Many switches suggest it, and chunks that then run alone
    confirm it or not.
    """

    def __init__(self, cores: int) -> None:
        self._cores = cores
        self.done = 0
        self.is_jammed = False
        self.alone: list[float] = []  # The seconds of chunks that ran here with no other,
        self.together: list[float] = []  # and of those that began beside others.
        self._is_settled = self._is_judged = False
        self._glanced, self._switches = time.monotonic(), _switches()
        self._begin_trial()

    def review(self, left: int) -> None:
        if self.is_in_doubt:
            self._confirm_jam()
        elif not self._is_judged and left > 2 * self._cores:
            self._look_for_jam(left)
        # The first chunks wait for imports and shared work, which a process would only repeat.
        if not self._is_settled and (self.done > self._cores or self.seconds > _SETTLING_SECONDS):
            self._is_settled = True
            self._begin_trial()

    @property
    def is_in_doubt(self) -> bool:
        """Whether a jam is suspected, and not yet confirmed."""
        return self.is_jammed and not self._is_judged

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def of_a_chunk(self) -> float:
        """In seconds. Until each thread has finished one, it is a lower bound."""
        if self.alone:
            return self.alone[-1]
        return self.seconds / max(self.done - self._done_at_start, self._cores)

    @property
    def idle_share(self) -> float:
        """The share of the cores that our threads leave unused, if it is enough to matter."""
        if self.is_jammed:
            return 1 - 1 / self._cores
        if not self._is_settled or (seconds := self.seconds) < TRIAL_SECONDS:
            return 0.0
        busy = (time.process_time() - self._cpu_at_start) / (self._cores * seconds)
        return 1 - busy if busy < _BUSY_ENOUGH else 0.0

    def _begin_trial(self) -> None:
        self._started, self._cpu_at_start = time.monotonic(), time.process_time()
        self._done_at_start = self.done

    def _look_for_jam(self, left: int) -> None:
        if (seconds := time.monotonic() - self._glanced) > GLANCE_SECONDS:
            is_short = self.of_a_chunk * left < _SHORT_SECONDS
            most = _VERY_MANY_SWITCHES if is_short else _MANY_SWITCHES
            self.is_jammed = _switches() - self._switches > most * seconds
            self._glanced, self._switches = time.monotonic(), _switches()

    def _confirm_jam(self) -> None:
        if self.together and sum(self.alone) > GLANCE_SECONDS:
            gain = self._cores * median(self.alone) / median(self.together[-2 * self._cores :])
            self.is_jammed, self._is_judged = bool(gain < _LEAST_GAIN), True
            if not self.is_jammed:
                self.alone.clear()
                self._begin_trial()


def _switches() -> int:
    """How often this process's threads have had to wait. Windows does not say."""
    if sys.platform == "win32":
        return 0
    from resource import RUSAGE_SELF, getrusage

    return getrusage(RUSAGE_SELF).ru_nvcsw
