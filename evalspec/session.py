"""Plans a whole spec, and only then runs it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any, Self, TypeVar, cast

import numpy as np

from evalspec.errors import EvalspecError, SourceText, listed, pointing_at, suggest
from evalspec.host import room_to_recurse
from evalspec.learners.estimators.own import own_learners
from evalspec.learners.table import LEARNERS, SPECIALS
from evalspec.limits import MISTAKES, LimitError
from evalspec.plan.formulas.named_terms import NamedTerms
from evalspec.plan.names.hints import UnknownFunctionError
from evalspec.plan.recipes.procedures import PROCEDURES
from evalspec.plan.rows.catalog import Catalog, OutsideData
from evalspec.plan.rows.declarations import declare_data, declare_let, declare_statistic
from evalspec.results.common import Note, Result
from evalspec.results.findings import Finding, Findings, Paragraph, Section, results_in
from evalspec.results.subgroups import Subgroups
from evalspec.statements import claims
from evalspec.statements.kind import Plan, PlannedStep
from evalspec.statements.losses import FollowOnError, Losses, LostStep, independent
from evalspec.statements.per.plan import PerStep, Step, plan_statement
from evalspec.statements.per.run import judge_each, run_per
from evalspec.statements.table import STATEMENTS, check_clauses
from evalspec.syntax import nodes, parse_value
from evalspec.vocabulary import words
from evalspec.workers import Workers, one_blas_thread

ENGINES = ("auto", "statsmodels")
Noted = TypeVar("Noted", Result, Subgroups)


class Session:
    """Runs specs one after another, each seeing the tables and results of those before it."""

    def __init__(
        self,
        data: OutsideData = None,
        seed: int | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
        engine: str = "auto",
        *,
        folder: Path | None = None,
        root: Path | None = None,
        models: Mapping[str, Any] | None = None,
    ) -> None:
        """Paths start at `folder`, and may not leave `root`. `seed` replaces the specs' own."""
        if engine not in ENGINES:
            raise EvalspecError(f"unknown engine `{engine}`", hint=suggest(str(engine), ENGINES))
        if seed is not None and (not isinstance(seed, Integral) or seed < 0):
            raise EvalspecError(f"the seed must be a whole number from 0, not {seed!r}")
        self.catalog = Catalog(data, int(seed or 0), engine, root)
        self.catalog.learners = own_learners(models)
        self._terms = NamedTerms({*PROCEDURES, *LEARNERS, *SPECIALS, *self.catalog.learners})
        self._seed_is_fixed = seed is not None
        self._folder = folder
        self._workers = Workers(jobs, scheduler)
        self._last: Step | None = None  # What a claim speaks of.
        self._last_model: Step | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._workers.close()

    @property
    def files(self) -> list[Path]:
        """The data files that have been asked for."""
        return self.catalog.files

    @room_to_recurse()
    def check(self, spec: nodes.Spec) -> list[str]:
        """The plan, in words. Nothing is fitted."""
        lines = []
        for statement, step in self._plan(spec, self._folder):
            if step and isinstance(statement, nodes.Analysis):
                lines.append(f"line {statement.span.line}: {statement.word}")
                plan = step if isinstance(step, PerStep) else step.plan
                lines += (f"  {line}" for line in plan.describe())
        return lines

    @room_to_recurse()
    def run(self, spec: nodes.Spec, folder: Path | None = None) -> Findings:
        title, items = None, list[Finding]()
        for statement, step in self._plan(spec, folder or self._folder):
            match statement:
                case nodes.Prose("title", text):
                    title = text
                case nodes.Prose(word, text):
                    items.append(Section(text) if word == "section" else Paragraph(text))
                case nodes.Expect() if isinstance(step, PerStep):
                    items.append(judge_each(statement, step))
                case nodes.Expect() if not isinstance(step, PerStep):
                    items.append(claims.judge(statement, step))
                case nodes.Analysis() if step:
                    items.append(self._run_one(statement, step))
        seeds = tuple(dict.fromkeys(each.seed for item in items for each in results_in(item)))
        tables = tuple(self.catalog.used.values())
        return Findings(title, tuple(items), spec.source.text, seeds, tables)

    def _run_one(self, statement: nodes.Analysis, step: Step) -> Finding:
        plan = step.first.plan if isinstance(step, PerStep) else step.plan
        with _working_on(statement, plan), one_blas_thread(), self._workers.helping():
            if isinstance(step, PerStep):
                return self._with_outside_note(run_per(step, self._workers))
            result: Result = self._with_outside_note(step.kind.run(step.plan, self._workers))
        step.result = result
        return result

    @room_to_recurse()
    def value(self, source: SourceText) -> str:
        """A value of the last result, for a sentence."""
        if isinstance(self._last, PerStep):
            message = f"the result above has a value for each `{self._last.column}`"
            hint = "for one subgroup's, repeat the statement with `where` in place of `per`"
            raise EvalspecError(message, parse_value(source).span, hint)
        return claims.spell(parse_value(source), self._last)

    def _plan(
        self, spec: nodes.Spec, folder: Path | None
    ) -> list[tuple[nodes.Statement, Step | None]]:
        """Each statement with its step: its own, or for an `expect` the one that it speaks of."""
        self.catalog.mentioned |= spec.names
        planned, losses = [], Losses()
        outcomes: list[tuple[nodes.Statement, Exception | None]] = []
        checks: dict[int, Callable[[], None]] = {}
        failures, titles = 0, 0
        for at, statement in enumerate(spec.statements):
            titles += (is_title := getattr(statement, "word", None) == "title")
            with _caught(statement) as caught:
                if is_title and titles > 1:
                    raise EvalspecError(
                        "a report has one title", hint="use `section` for a heading"
                    )
                check_clauses(statement)
                if losses.touch(statement):
                    raise FollowOnError
                if isinstance(statement, nodes.Let):
                    checks[at] = declare_let(statement, self.catalog)
                else:
                    planned.append(
                        (statement, self._plan_one(self._terms.in_formulas(statement), folder))
                    )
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
        if mistakes := independent(outcomes):
            raise EvalspecError.first_of(mistakes)
        return planned

    def _lose(self, statement: nodes.Statement) -> None:
        """Later claims and statements must not take the analysis before it for this one."""
        word = statement.meant if isinstance(statement, nodes.Broken) else None
        word = statement.word if isinstance(statement, nodes.Analysis) else word
        if word in STATEMENTS:
            self._last = cast(PlannedStep[Any, Any], LostStep())
            if STATEMENTS[word].leaves_model:
                self._last_model = self._last

    def _plan_one(self, statement: nodes.Statement, folder: Path | None) -> Step | None:
        catalog = self.catalog
        match statement:
            case nodes.Broken(error):
                raise error
            case nodes.Analysis(word):
                kind = STATEMENTS[word]
                self._last = plan_statement(kind, statement, catalog, self._last_model)
                if kind.leaves_model:
                    self._last_model = self._last
                return self._last
            case nodes.Seed(seed) if not self._seed_is_fixed:
                catalog.seed = seed
            case nodes.Data():
                declare_data(statement, catalog, folder)
            case nodes.TermsDefinition():
                self._terms.declare(statement)
            case nodes.Statistic():
                declare_statistic(statement, catalog)
            case nodes.Expect():
                step = self._last.first if isinstance(self._last, PerStep) else self._last
                claims.check_names(statement.parts[0], step)
                return self._last
        return None

    def _with_outside_note(self, result: Noted) -> Noted:
        if not (unused := self.catalog.unused_files):
            return result
        message = (
            f"No statement uses {listed([f'`{name}`' for name in unused])}. To replace the file of "
            '`data NAME = "…"`, give `--data NAME=FILE`.'
        )
        return replace(result, notes=(*result.notes, Note("table-unused", message)))


@contextmanager
def _working_on(statement: nodes.Statement, plan: Plan | None = None) -> Iterator[None]:
    # Overflow and its kin are found in the results, where the row can be named.
    with pointing_at(statement.span), np.errstate(all="ignore"):
        try:
            yield
        except UnknownFunctionError as error:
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
        with _working_on(statement):
            yield caught
    except (EvalspecError, FollowOnError) as error:
        caught.error = error
