"""Tables and figures that one kind of model has to show, as plain data.

A fit gives them from `Fit.exhibits`, and a report words and draws them without knowing the model.
In any text here, `backticks` mark names.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from evalspec.arrays import Floats


class ListingColumn(NamedTuple):
    """What one column of a `Listing` holds."""

    key: str  # In each row, and in JSON.
    label: str
    form: Literal["number", "name", "count", "percent", "p"] = "number"


@dataclass(frozen=True)
class Listing:
    """A table whose first column names its rows."""

    key: str  # The JSON of a `fit` has the rows under it, with any keys that no column shows.
    caption: str
    columns: Sequence[ListingColumn]
    rows: Sequence[Mapping[str, str | float | None]]
    footnote: str = ""
    finding: str = ""  # A sentence for the verdict of a `fit`.


@dataclass(frozen=True)
class Series:
    x: Floats
    y: Floats
    label: str = ""
    style: Literal["line", "steps", "points"] = "line"
    # The limits of `y`: a band about a line, or a stroke through each point.
    lower: Floats | None = None
    upper: Floats | None = None


@dataclass(frozen=True)
class Plot:
    caption: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    reference: float | None = None  # A value of y to rule a line at.
    # Names for x = 0, 1, 2…, which are then listed down the side, with y across.
    categories: Sequence[str] = ()
    is_share: bool = False  # Whether y is shown in percent.


Exhibit: TypeAlias = Listing | Plot
