"""`choose`: the winner among candidates, as a candidate in its own right."""

from dataclasses import dataclass, replace

from evalspec.learners.learner import Fits, Learner
from evalspec.learners.linear.fit import LinearFit, Target
from evalspec.learners.linear.procedure import PickedFits
from evalspec.learners.scorer import Scorer
from evalspec.resampling.samples import Sample, Samples


@dataclass(frozen=True, eq=False)
class Choose(Learner):
    options: tuple[Learner, ...]
    pooled: tuple[Learner, ...]  # The same, sharing work while they are scored.
    picks: tuple[tuple[str, ...], ...]  # The terms of each option that it does not itself select.
    target: Target
    scorer: Scorer

    @property
    def choices(self) -> tuple[str, ...]:
        pairs = zip(self.picks, self.options, strict=True)
        return tuple(dict.fromkeys(term for own, each in pairs for term in (*own, *each.choices)))

    def is_quick(self, rows: int) -> bool:
        return False

    def fit(self, sample: Sample) -> LinearFit:
        best = self._winner(sample)
        fitted = self.options[best].fit(sample)
        return replace(fitted, selected=(*self.picks[best], *(fitted.selected or ())))

    def fit_many(self, samples: Samples) -> Fits:
        return PickedFits(self, samples)

    def settle(self, sample: Sample) -> Learner:
        return self.options[self._winner(sample)].settle(sample)

    def _winner(self, sample: Sample) -> int:
        return sample.cache.get((self, "winner"), lambda: self.scorer(self.pooled, sample).best)
