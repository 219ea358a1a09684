"""The result of `effects`."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from evalspec.results.common import data_frame
from evalspec.statements.marginal.averages import Curve
from evalspec.statements.marginal.question import QuestionResult

if TYPE_CHECKING:
    import pandas as pd

FIGURES = ("estimate", "se", "lower", "upper", "p")


@dataclass(frozen=True)
class Effect:
    """A number's mean slope, or a level's difference from the reference."""

    name: str  # As a coefficient would be named: `x`, `origin[EU]`, or `high: x` for a class.
    predictor: str
    level: str | None  # None for a slope.
    reference: str | None
    of_class: str | None  # Whose chance it changes, where there are more than two.
    estimate: float | None
    se: float | None = None
    lower: float | None = None
    upper: float | None = None
    p: float | None = None
    # How far the mean prediction moves across the predictor's values, by which effects rank.
    reach: float = field(default=0, compare=False)


@dataclass(frozen=True, kw_only=True, repr=False)
class EffectsResult(QuestionResult):
    kind = "effects"

    effects: tuple[Effect, ...]
    lines: tuple[Curve, ...] = field(compare=False)
    is_wide_step: bool  # Whether slopes are differences over a wide step, as a learner's are.

    @property
    def table(self) -> pd.DataFrame:
        columns = {name: [getattr(each, name) for each in self.effects] for name in FIGURES}
        return data_frame("name", [each.name for each in self.effects], columns)

    @property
    def curves(self) -> dict[str, pd.DataFrame]:
        """For each predictor, the mean prediction at each of its values, with its interval."""
        import pandas as pd

        def frame_of(curve: Curve) -> pd.DataFrame:
            index = pd.Index(curve.plain_x, name=curve.name)
            frames = {name: pd.DataFrame(vars(each), index) for name, each in curve.lines.items()}
            return frames[""] if "" in frames else pd.concat(frames, names=["class"])

        return {each.name: frame_of(each) for each in self.lines}
