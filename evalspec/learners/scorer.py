"""How a learner that makes a choice has its options scored. It never splits rows itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, TypeAlias

from evalspec.arrays import Floats
from evalspec.learners.family import AnyTarget
from evalspec.learners.learner import Learner
from evalspec.resampling.samples import RowSets, Sample, Samples


class PathFits(Protocol):
    """A path of fits to each of some training samples."""

    def predict(self, rows: RowSets) -> Floats:
        """Steps × rows: the means that each sample's fits give its own set of rows."""

    def squared_errors(self, rows: RowSets) -> Floats | None:
        """Steps × samples: their weighted sums, where these need no pass over the rows."""


FitPath: TypeAlias = Callable[[Samples], PathFits]


@dataclass(frozen=True)
class Ranking:
    values: Floats  # NaN for a failure.
    errors: Floats
    best: int
    simplest: int  # Within one standard error of the best.


class Scorer(Protocol):
    """Both methods raise `FitError` where nothing can be scored."""

    @property
    def label(self) -> str: ...

    @property
    def description(self) -> str:
        """What a score is, in words: "mean squared error"."""

    @property
    def better(self) -> Literal["lower", "higher"]: ...

    def __call__(self, learners: Sequence[Learner], sample: Sample) -> Ranking: ...

    def path(self, fit_path: FitPath, target: AnyTarget, sample: Sample) -> Ranking:
        """Ranks the steps of a path from the simplest model to the richest, by mean loss."""
