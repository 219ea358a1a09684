"""From replicates to standard errors and intervals, with what the reader must know of them."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from evalspec.arrays import Bools, Floats
from evalspec.errors import listed
from evalspec.resampling.intervals import INTERVALS, Evidence
from evalspec.resampling.samplers import Sampler
from evalspec.results.common import Note
from evalspec.statements.bootstrap.replicates import Jackknife, Replicates
from evalspec.statements.bootstrap.result import Estimate

_MOST_FAILED = 0.1  # If a larger share of the replicates fail, the others may not be typical.
_FEW_VALUES = 50  # With fewer distinct replicates, an interval's ends move in visible steps.

_NOTES = {
    "no-interval": "There is no interval for {names}: no resample can go beyond the data's least "
    "or greatest value, so the bootstrap fails for `min` and `max`. A quantile such as "
    "`quantile(x, 0.95)` has one.",
    "replicates-failed": "Replicates that failed, were separated or gave no value for {names} were "
    "dropped: up to {most:,} of {reps:,}.",
    "too-many-failed": "There is no interval for {names}: over 10% of the replicates failed, were "
    "separated or gave no value, and the others may not be typical.",
    "no-variation": "Every replicate of {names} has the same value, so the bootstrap cannot "
    "measure its uncertainty.",
    "few-values": "The replicates of {names} take few distinct values, so an interval's ends move "
    "in steps and its level is approximate.",
    "interval-undefined": "The `{kind}` interval is undefined for {names}, so the `percentile` "
    "interval is given.",
    "extreme-draws": "The interval of {names} ends at the most extreme replicates, and may be too "
    "short. Raise `reps`.",
}


@dataclass(frozen=True)
class Label:
    name: str
    # A share is how often a term was picked; an extreme depends on a least or greatest value.
    kind: Literal["value", "share", "extreme"] = "value"


@dataclass
class Summariser:
    """Turns each column of `replicates` into an estimate, and gathers the notes that they need."""

    originals: Floats
    replicates: Replicates
    sampler: Sampler
    level: float
    kinds: tuple[str, ...]  # Of interval, in order of preference.
    jackknife: Jackknife | None
    scales: Floats | None
    _noted: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    _most_failed: int = 0

    def estimate(self, index: int, label: Label) -> Estimate:
        original, draws = float(self.originals[index]), self.replicates.values[:, index]
        if np.isnan(original):
            return Estimate(label.name, None)
        is_kept = ~np.isnan(draws)
        kept = int(is_kept.sum())
        estimate = Estimate(label.name, original, failed=len(draws) - kept)
        if label.kind == "share":
            share = float(draws[is_kept].mean()) if kept else None
            estimate = replace(estimate, estimate=share, is_share=True)
        is_doubtful = estimate.failed > _MOST_FAILED * len(draws)
        if is_doubtful and label.kind != "share":
            self._noted["too-many-failed"].append(label.name)
        elif estimate.failed:
            self._noted["replicates-failed"].append(label.name)
            self._most_failed = max(self._most_failed, estimate.failed)
        if kept < 2 or label.kind == "share":
            return estimate

        evidence = self._evidence(index, original, draws, is_kept)
        estimate = replace(estimate, se=evidence.se, bias=evidence.bias, se_error=evidence.se_error)
        if label.kind == "extreme":
            self._noted["no-interval"].append(label.name)
            return estimate
        return estimate if is_doubtful else self._with_interval(estimate, evidence)

    def _evidence(self, index: int, original: float, draws: Floats, is_kept: Bools) -> Evidence:
        evidence = Evidence(original, draws[is_kept])
        if self.scales is not None and self.replicates.scales is not None:
            scales = self.replicates.scales[is_kept, index]
            evidence = replace(evidence, scale=self.scales[index], scales=scales)
        if (jackknife := self.jackknife) is None:
            return evidence
        shortfall = self.sampler.shortfall(jackknife.influence[:, index], jackknife.piece_size)
        return replace(evidence, acceleration=jackknife.acceleration(index), shortfall=shortfall)

    def _with_interval(self, estimate: Estimate, evidence: Evidence) -> Estimate:
        is_constant = evidence.distinct == 1
        for kind in ("percentile",) if is_constant else self.kinds:
            if ends := INTERVALS[kind].ends(evidence, self.level):
                break
        if ends is None:
            self._noted["interval-undefined"].append(estimate.name)
            kind, ends = "percentile", INTERVALS["percentile"].ends(evidence, self.level)
        assert ends is not None
        lower, upper = ends
        if is_constant:
            self._noted["no-variation"].append(estimate.name)
        else:
            if evidence.distinct < min(_FEW_VALUES, len(evidence.draws) / 4):
                self._noted["few-values"].append(estimate.name)
            if lower.is_extreme or upper.is_extreme:
                self._noted["extreme-draws"].append(estimate.name)
        return replace(
            estimate,
            lower=lower.value,
            upper=upper.value,
            interval=kind,
            lower_error=lower.error,
            upper_error=upper.error,
        )

    def notes(self) -> list[Note]:
        """Returns the notes on the estimates made so far."""
        facts = {
            "kind": self.kinds[-1],
            "most": self._most_failed,
            "reps": len(self.replicates.values),
        }
        return [
            Note(code, text.format(names=listed([f"`{n}`" for n in names], most=4), **facts))
            for code, text in _NOTES.items()
            if (names := self._noted.get(code))
        ]
