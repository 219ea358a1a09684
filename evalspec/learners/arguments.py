"""What a family or a learner takes between its brackets. The planner reads and checks them."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Value: TypeAlias = float | str


@dataclass(frozen=True)
class Argument:
    name: str
    # A share lies strictly between 0 and 1, and a word is one of `choices`. A literal is any
    # number, true or false: a setting of a user's own estimator, which checks it itself.
    kind: Literal["whole number", "positive number", "share", "word", "literal"]
    how: Literal["required", "optional", "by name"] = "optional"
    least: int = 1  # Of a whole number.
    most: int = 1_000_000
    choices: tuple[str, ...] = ()
