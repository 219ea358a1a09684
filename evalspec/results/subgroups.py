"""The results of one statement under `per`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from evalspec.errors import EvalspecError
from evalspec.results.common import Note, Result, data_frame

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True, repr=False)
class NoResult(Result):
    """Holds the place of a subgroup that gave none, as one with too few rows."""

    kind: str  # type: ignore[misc]
    failure: str

    @property
    def table(self) -> pd.DataFrame:
        return data_frame("name", [], {})

    def predict(self, frame: pd.DataFrame) -> pd.Series | pd.DataFrame:
        raise EvalspecError(f"this subgroup has no model: {self.failure}")


@dataclass(frozen=True, repr=False, eq=False)
class Subgroups(Mapping[str, Result]):
    """Each value's result, by the value as text, in the order of the levels."""

    column: str
    results: tuple[Result, ...]
    notes: tuple[Note, ...] = ()  # On the column itself.

    def __iter__(self) -> Iterator[str]:
        return (each.per.value for each in self.results if each.per)

    def __len__(self) -> int:
        return len(self.results)

    def __getitem__(self, value: object) -> Result:
        text = str(value).lower() if isinstance(value, bool) else str(value)
        return dict(zip(self, self.results, strict=True))[text]

    def __repr__(self) -> str:
        return f"{self.results[0].statement}\n{self.table!r}"

    @property
    def found(self) -> dict[str, Result]:
        """Those that have a result."""
        pairs = zip(self, self.results, strict=True)
        return {value: each for value, each in pairs if not isinstance(each, NoResult)}

    @property
    def table(self) -> pd.DataFrame:
        """The subgroups' tables one under another, with the value first in the index."""
        import pandas as pd

        tables = {value: each.table for value, each in self.found.items()}
        return pd.concat(tables, names=[self.column])

    @property
    def sheet(self) -> pd.DataFrame:
        """The same for a CSV file. Rows of one table are in its order, and hold their value."""
        import pandas as pd

        sheets = {value: each.sheet for value, each in self.found.items()}
        joined = pd.concat(sheets, names=[self.column])
        if any(joined.index.names[1:]):
            return joined
        rows = joined.droplevel(0)
        return rows.sort_index() if rows.index.is_unique else joined.droplevel(1)


@dataclass(frozen=True)
class Quantity:
    """One estimate or score of a result."""

    name: str
    estimate: float | None
    se: float | None = None
    lower: float | None = None
    upper: float | None = None


@dataclass(frozen=True)
class Headline:
    """The figures of a result that are set beside those of other subgroups."""

    stub: str  # What the lines are: "term", "model".
    # Each column's label, with a line for each name. The figure shows the first.
    columns: Mapping[str, Sequence[Quantity]]
    level: float = 0.95
    winner: str | None = None
    is_clear: bool | None = None  # Whether the winner's lead is real.

    @classmethod
    def of_estimates(cls, result: Result) -> Headline:
        """From a table that has `estimate`, and perhaps `se`, `lower` and `upper`."""
        table = result.table.reindex(columns=["estimate", "se", "lower", "upper"])
        lines = [Quantity(str(name), *figures) for name, *figures in table.itertuples()]
        return cls("name", {"estimate": lines}, getattr(result, "level", 0.95))

    @property
    def lines(self) -> Sequence[Quantity]:
        return next(iter(self.columns.values()))
