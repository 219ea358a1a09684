"""Plans statements in order, and goes on past a mistake to find the others."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np

from evalspec.errors import EvalspecError, pointing_at
from evalspec.learners.table import LEARNERS, SPECIALS
from evalspec.limits import MISTAKES, LimitError
from evalspec.plan.formulas.named_terms import NamedTerms
from evalspec.plan.recipes.procedures import PROCEDURES
from evalspec.plan.rows.catalog import Catalog
from evalspec.plan.rows.declarations import declare_data, declare_let, declare_statistic
from evalspec.statements import claims
from evalspec.statements.kind import Plan, PlannedStep
from evalspec.statements.losses import FollowOnError, Losses, LostStep, Outcome, independent
from evalspec.statements.per.plan import PerStep, Step, plan_statement
from evalspec.statements.table import STATEMENTS, check_clauses
from evalspec.syntax import nodes
from evalspec.syntax.unknown import UnknownWordError
from evalspec.vocabulary import words

# Each statement with its step: its own, or for an `expect` the one that it speaks of.
Planned = list[tuple[nodes.Statement, Step | None]]


class Planner:
    """Remembers what earlier specs declared, and what their mistakes left undone."""

    def __init__(self, catalog: Catalog, seed_is_fixed: bool) -> None:
        self.catalog = catalog
        self.last: Step | None = None  # What a claim speaks of.
        self._last_model: Step | None = None
        self._terms = NamedTerms({*PROCEDURES, *LEARNERS, *SPECIALS, *catalog.learners})
        self._seed_is_fixed = seed_is_fixed
        self._losses = Losses()

    def plan(self, spec: nodes.Spec, folder: Path | None) -> Planned:
        """Raises the first mistake, which lists the others."""
        self.catalog.mentioned |= spec.names
        planned: Planned = []
        outcomes: list[Outcome] = []
        checks: dict[int, Callable[[], None]] = {}
        losses, failures = deepcopy(self._losses), 0
        titles = [each for each in spec.statements if getattr(each, "word", None) == "title"]
        for at, statement in enumerate(spec.statements):
            with _caught(statement) as caught:
                _check_form(statement, titles)
                if losses.touch(statement):
                    raise FollowOnError
                if isinstance(statement, nodes.Let):
                    checks[at] = declare_let(statement, self.catalog)
                else:
                    step = self._plan_one(self._terms.in_formulas(statement), folder)
                    planned.append((statement, step))
            outcomes.append((statement, caught.error))
            losses.record(statement, is_sound=caught.error is None)
            if caught.error:
                self._lose(statement)
            failures += isinstance(caught.error, EvalspecError)
            if isinstance(caught.error, LimitError) or failures == MISTAKES:
                checks.clear()
                break
        # The values of `let`s come last, so that a limit is met before a large table is simulated.
        for at, check in checks.items():
            with _caught(spec.statements[at]) as caught:
                check()
            outcomes[at] = spec.statements[at], caught.error
        if mistakes := independent(outcomes, self._losses):
            raise EvalspecError.first_of(mistakes)
        return planned

    def _lose(self, statement: nodes.Statement) -> None:
        """Later claims and statements must not take the analysis before it for this one."""
        word = statement.meant if isinstance(statement, nodes.Broken) else None
        word = statement.word if isinstance(statement, nodes.Analysis) else word
        if word in STATEMENTS:
            self.last = cast(PlannedStep[Any, Any], LostStep())
            if STATEMENTS[word].leaves_model:
                self._last_model = self.last

    def _plan_one(self, statement: nodes.Statement, folder: Path | None) -> Step | None:
        catalog = self.catalog
        match statement:
            case nodes.Broken(error):
                raise error
            case nodes.Analysis(word):
                kind = STATEMENTS[word]
                self.last = plan_statement(kind, statement, catalog, self._last_model)
                if kind.leaves_model:
                    self._last_model = self.last
                return self.last
            case nodes.Seed(seed) if not self._seed_is_fixed:
                catalog.seed = seed
            case nodes.Data():
                declare_data(statement, catalog, folder)
            case nodes.TermsDefinition():
                self._terms.declare(statement)
            case nodes.Statistic():
                declare_statistic(statement, catalog)
            case nodes.Expect():
                step = self.last.first if isinstance(self.last, PerStep) else self.last
                claims.check_names(statement.parts[0], step)
                return self.last
        return None


def _check_form(statement: nodes.Statement, titles: list[nodes.Statement]) -> None:
    if any(statement is each for each in titles[1:]):
        raise EvalspecError("a report has one title", hint="use `section` for a heading")
    check_clauses(statement)


@contextmanager
def working_on(statement: nodes.Statement, plan: Plan | None = None) -> Iterator[None]:
    # Overflow and its kin are found in the results, where the row can be named.
    with pointing_at(statement.span), np.errstate(all="ignore"):
        try:
            yield
        except UnknownWordError as error:
            raise error.explained(words()) from None
        except MemoryError:
            hint = "use fewer rows, columns or levels, or fewer `--jobs`"
            size = f": {'; '.join(plan.describe())}" if plan else ""
            raise EvalspecError(f"this needs more memory than there is{size}", hint=hint) from None


@dataclass
class _Caught:
    error: Exception | None = None


@contextmanager
def _caught(statement: nodes.Statement) -> Iterator[_Caught]:
    """Keeps a statement's mistake, so that planning can go on to the next."""
    caught = _Caught()
    try:
        with working_on(statement):
            yield caught
    except (EvalspecError, FollowOnError) as error:
        caught.error = error
