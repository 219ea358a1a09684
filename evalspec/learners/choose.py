"""`choose`: the winner among candidates, as a candidate in its own right."""

from dataclasses import dataclass, replace

from evalspec.learners.family import AnyTarget
from evalspec.learners.fit import Fit
from evalspec.learners.learner import Learner
from evalspec.learners.scorer import Scorer
from evalspec.resampling.samples import Sample


@dataclass(frozen=True, eq=False)
class Choose(Learner):
    options: tuple[Learner, ...]
    pooled: tuple[Learner, ...]  # The same, sharing work while they are scored.
    picks: tuple[tuple[str, ...], ...]  # The terms of each option that it does not itself select.
    target: AnyTarget
    scorer: Scorer
    in_folds: tuple[Learner, ...]  # The same, where a fit need not list its coefficients.

    @property
    def choices(self) -> tuple[str, ...]:
        pairs = zip(self.picks, self.options, strict=True)
        return tuple(dict.fromkeys(term for own, each in pairs for term in (*own, *each.choices)))

    def fit(self, sample: Sample) -> Fit:
        best = self._winner(sample)
        fit = (self.in_folds if sample.parent else self.options)[best].fit(sample)
        return replace(fit, selected=(*self.picks[best], *(fit.selected or ())))

    def settle(self, sample: Sample) -> Learner:
        return self.options[self._winner(sample)].settle(sample)

    def _winner(self, sample: Sample) -> int:
        return sample.cache.get((self, "winner"), lambda: self.scorer(self.pooled, sample).best)
