"""The ways to draw a bootstrap sample. All that is particular to one is in its record."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from evalspec.resampling import samplers


class ModelNeed(NamedTuple):
    """What a scheme asks of the model, with the words for refusing one that lacks it."""

    offer: str  # As a family or a learner lists it.
    models: str  # "`wild` is for …"
    use: str  # "`wild` needs a formula, …"


@dataclass(frozen=True, kw_only=True)
class Scheme:
    description: str
    sampler: type[samplers.Sampler]
    methods: str  # For the methods paragraph. It may hold {units}, {column} and {length}.
    # Whether it draws units independently, as a BCa interval assumes, rather than in blocks.
    is_independent: bool
    parameter: Literal["column", "length"] | None = None
    # The declarations whose dependence its resamples keep. It is refused under any other.
    respects: tuple[Literal["group", "time"], ...] = ()
    needs_group: bool = False
    needs_model: ModelNeed | None = None
    simulates: bool = False  # Then it keeps whatever dependence the model has, and no other.


_RESIDUALS = ModelNeed("least squares", "gaussian models", "whose residuals it resamples")

SCHEMES = {
    "rows": Scheme(
        description="whole rows, drawn with replacement",
        sampler=samplers.Independent,
        methods="resampling {units}",
        is_independent=True,
    ),
    "groups": Scheme(
        description="whole groups of the declared `group`, or of a model's random effects",
        sampler=samplers.Independent,
        methods="resampling {units}",
        is_independent=True,
        respects=("group",),
        needs_group=True,
    ),
    "strata": Scheme(
        description="rows or groups, drawn within each value of a column",
        sampler=samplers.Independent,
        methods="resampling {units} within each value of `{column}`",
        is_independent=True,
        parameter="column",
        respects=("group",),
    ),
    "blocks": Scheme(
        description="overlapping blocks of one length",
        sampler=samplers.MovingBlocks,
        methods="resampling overlapping blocks of {length}",
        is_independent=False,
        parameter="length",
        respects=("time",),
    ),
    "circular": Scheme(
        description="blocks of one length that wrap around the end",
        sampler=samplers.CircularBlocks,
        methods="resampling circular blocks of {length}",
        is_independent=False,
        parameter="length",
        respects=("time",),
    ),
    "stationary": Scheme(
        description="blocks of random length that wrap around the end",
        sampler=samplers.StationaryBlocks,
        methods="resampling stationary blocks of {length} on average",
        is_independent=False,
        parameter="length",
        respects=("time",),
    ),
    "residuals": Scheme(
        description="a linear model's residuals, added to its fitted values",
        sampler=samplers.DrawnResiduals,
        methods="resampling residuals",
        is_independent=True,
        needs_model=_RESIDUALS,
    ),
    "wild": Scheme(
        description="each row's own residual, with a random sign",
        sampler=samplers.SignedResiduals,
        methods="giving each residual a random sign",
        is_independent=True,
        needs_model=_RESIDUALS,
    ),
    "parametric": Scheme(
        description="new responses, drawn from the fitted model with any random effects",
        sampler=samplers.FromModel,
        methods="drawing new responses from the fitted model",
        is_independent=True,
        needs_model=ModelNeed("simulation", "models that can draw responses", "to draw from"),
        simulates=True,
    ),
}
