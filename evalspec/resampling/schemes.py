"""The ways to draw a bootstrap sample."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Scheme:
    description: str
    # What is drawn: independent units, runs of neighbouring ones, or a model's errors.
    draws: Literal["units", "runs", "errors"]
    parameter: Literal["column", "length"] | None = None


SCHEMES = {
    "rows": Scheme("whole rows, drawn with replacement", "units"),
    "groups": Scheme("whole groups of the declared `group`", "units"),
    "strata": Scheme("rows or groups, drawn within each value of a column", "units", "column"),
    "blocks": Scheme("overlapping blocks of one length", "runs", "length"),
    "circular": Scheme("blocks of one length that wrap around the end", "runs", "length"),
    "stationary": Scheme("blocks of random length that wrap around the end", "runs", "length"),
    "residuals": Scheme("a linear model's residuals, added to its fitted values", "errors"),
    "wild": Scheme("each row's own residual, with a random sign", "errors"),
}
