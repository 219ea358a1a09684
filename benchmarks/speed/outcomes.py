"""What was measured, and whether it meets the targets."""

from dataclasses import dataclass

from speed.job import Check, Job

LONG_SECONDS = 1.0  # A job is long if it takes the quickest standard tool more than this.
LONG_RATIO = 2.0
NOTICED_SECONDS = 0.5  # If it takes that tool more than this, evalspec must be no slower.


@dataclass(frozen=True)
class Timing:
    name: str
    seconds: float
    expert: bool = False

    def __str__(self) -> str:
        return f"{self.name} {duration(self.seconds)}"


@dataclass(frozen=True)
class Race:
    """evalspec against its peers. `ours` is None where it failed."""

    job: Job
    ours: float | None = None
    peers: tuple[Timing, ...] = ()
    faults: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    interfaces: tuple[Timing, ...] = ()  # evalspec's, as whole processes.

    @property
    def standard(self) -> Timing | None:
        return _quickest([peer for peer in self.peers if not peer.expert])

    @property
    def expert(self) -> Timing | None:
        return _quickest([peer for peer in self.peers if peer.expert])

    @property
    def in_r(self) -> Timing | None:
        return _quickest([peer for peer in self.peers if peer.name.startswith("R ")])

    @property
    def named(self) -> Timing | None:
        return _quickest([peer for peer in self.peers if peer.name in self.job.against])

    def ratio(self, peer: Timing | None) -> float | None:
        return peer.seconds / self.ours if peer and self.ours else None

    @property
    def misses(self) -> list[str]:
        ours, standard, job = self.ours, self.standard, self.job
        if ours is None or standard is None:
            return []
        if job.allowance is not None:
            over = ours > job.allowance * standard.seconds
            return [f"over {job.allowance:.2g}× its peer's time"] * over
        misses = []
        if job.floor and self.named and self.named.seconds < job.floor * ours:
            misses.append(f"under its floor of {job.floor:g}×")
        if NOTICED_SECONDS < standard.seconds < ours:
            misses.append("slower")
        elif LONG_SECONDS < standard.seconds < LONG_RATIO * ours:
            misses.append(f"under {LONG_RATIO:g}×")
        return misses

    def line(self) -> str:
        ratios = {"named": self.named, "tools": self.standard, "expert": self.expert}
        parts = [f"{word} {times(self.ratio(peer))}" for word, peer in ratios.items() if peer]
        parts += [f"floor {self.job.floor:g}×"] if self.job.floor else []
        others = ", ".join(map(str, self.peers + self.interfaces))
        peers = f"  ({others})" if others else ""
        return (
            f"  {self.job.name:26}{duration(self.ours):>8}  {', '.join(parts)}{peers}{_flags(self)}"
        )


@dataclass(frozen=True)
class Reading:
    """The figure of a `Check`; None where it failed."""

    job: Check
    value: float | None = None
    faults: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()

    @property
    def figure(self) -> str:
        return "" if self.value is None else f"{self.value:.2f}{self.job.unit}"

    @property
    def target(self) -> str:
        check = self.job
        bound = f"at least {check.least:g}" if check.least else f"at most {check.most:g}"
        return bound + check.unit

    @property
    def misses(self) -> list[str]:
        met = self.value is None or self.job.least <= self.value <= self.job.most
        return [] if met else ["under its bound" if self.job.least else "over its bound"]

    def line(self) -> str:
        return f"  {self.job.name:26}{self.figure:>8}  {self.target}{_flags(self)}"


Outcome = Race | Reading


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms"


def times(ratio: float | None) -> str:
    if ratio is None:
        return ""
    return f"{ratio:.0f}×" if ratio >= 20 else f"{ratio:.{1 if ratio >= 1 else 2}f}×"


def _quickest(timings: list[Timing]) -> Timing | None:
    return min(timings, key=lambda timing: timing.seconds, default=None)


def _flags(outcome: Outcome) -> str:
    kinds = {"MISS": outcome.misses, "FAULT": outcome.faults, "left out": outcome.left_out}
    return "".join(f"\n      {kind}: {each}" for kind, all in kinds.items() for each in all)
