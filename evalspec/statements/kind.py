"""What a kind of statement must supply, and what the session gives it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, TypeVar

from evalspec.plan.rows.catalog import Catalog
from evalspec.presentation.parts import JsonObject, Parts
from evalspec.results.common import Result
from evalspec.results.subgroups import Headline
from evalspec.statements.values import Scalar
from evalspec.syntax import nodes
from evalspec.workers import Workers


class Plan(Protocol):
    """A statement that is bound to its rows and checked, with nothing yet fitted."""

    def describe(self) -> list[str]:
        """Lines for `evalspec check`."""


PlanT = TypeVar("PlanT", bound=Plan)
ResultT = TypeVar("ResultT", bound=Result)


@dataclass(frozen=True, kw_only=True)
class StatementKind(Generic[PlanT, ResultT]):
    """A statement that has a result, such as `fit`."""

    word: str  # As in the grammar, and as the `kind` of its result.
    clauses: tuple[str, ...]  # Besides `per`, which every statement takes.
    options: Mapping[str, str]  # Its own, each with its meaning.
    plan: Callable[[nodes.Analysis, "Above"], PlanT]
    run: Callable[[PlanT, Workers], ResultT]
    parts_of: Callable[[ResultT], Parts]
    json_keys: Callable[[ResultT], JsonObject]
    value_names: tuple[str, ...]  # What `expect` can name, besides `rows` and `rows_used`.
    value_of: Callable[[nodes.Call, PlanT, ResultT], Scalar]
    # Texts that a claim may spell with other spaces, such as the labels of candidates.
    labels_of: Callable[[ResultT], Sequence[str]] = lambda _: ()
    leaves_model: bool = False  # Whether it becomes "the model above" for later statements.
    uses_model: bool = False  # That of `Above`. Under its `per`, it runs for each subgroup's model.
    # Whether it can take a `per` of its own on one model, keeping the rows of `in_subgroup`.
    splits_model: bool = False
    headline: Callable[[ResultT], Headline] = Headline.of_estimates  # What `per` sets side by side.
    # Any tables of words that are its own, each word with its meaning, for the manual.
    vocabularies: Mapping[str, Mapping[str, str]] = field(default_factory=dict)


@dataclass(eq=False)
class PlannedStep(Generic[PlanT, ResultT]):
    """A plan, and its result once it has run."""

    kind: StatementKind[PlanT, ResultT]
    plan: PlanT
    result: ResultT | None = None


@dataclass(frozen=True)
class Above:
    """What the statements above have left for the one that is being planned."""

    catalog: Catalog
    # The last statement that left a model. Steps run in order, so a plan that keeps this one will
    # find its result there.
    model: PlannedStep[Any, Any] | None
