"""Plans a whole spec, and only then runs it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np

from evalspec.errors import EvalspecError, SourceText, listed, pointing_at, suggest
from evalspec.host import room_to_recurse
from evalspec.limits import LimitError
from evalspec.plan.rows.catalog import Catalog, OutsideData
from evalspec.plan.rows.declarations import declare_data, declare_let, declare_statistic
from evalspec.results.common import Note, Result
from evalspec.results.findings import AnyResult, Findings, Item, Paragraph, Section
from evalspec.statements import claims
from evalspec.statements.bootstrap.plan import BootstrapPlan, plan_bootstrap
from evalspec.statements.bootstrap.run import run_bootstrap
from evalspec.statements.bootstrap.statistics import OfColumns
from evalspec.statements.compare.plan import ComparePlan, plan_compare
from evalspec.statements.compare.run import run_compare
from evalspec.statements.fit.plan import FitPlan, plan_fit
from evalspec.statements.fit.run import run_fit
from evalspec.syntax import nodes, parse_value
from evalspec.workers import Workers, one_blas_thread

Plan: TypeAlias = FitPlan | ComparePlan | BootstrapPlan

ENGINES = ("auto", "statsmodels")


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
    ) -> None:
        """Paths start at `folder`, and may not leave `root`. `seed` replaces the specs' own."""
        if engine not in ENGINES:
            raise EvalspecError(f"unknown engine `{engine}`", hint=suggest(str(engine), ENGINES))
        if seed is not None and (not isinstance(seed, Integral) or seed < 0):
            raise EvalspecError(f"the seed must be a whole number from 0, not {seed!r}")
        self._catalog = Catalog(data, int(seed or 0), engine, root)
        self._seed_is_fixed = seed is not None
        self._folder = folder
        self._workers = Workers(jobs, scheduler)
        self._last: AnyResult | None = None
        self._last_kind: str | None = None
        self._last_terms: Callable[[], list[str]] = list

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._workers.close()

    @property
    def files(self) -> list[Path]:
        """The data files that have been asked for."""
        return self._catalog.files

    @room_to_recurse()
    def check(self, spec: nodes.Spec) -> list[str]:
        """The plan, in words. Nothing is fitted."""
        lines = []
        for statement, plan in self._plan(spec, self._folder):
            if plan is not None:
                lines.append(f"line {statement.span.line}: {type(statement).__name__.lower()}")
                lines += (f"  {line}" for line in plan.describe())
        return lines

    @room_to_recurse()
    def run(self, spec: nodes.Spec, folder: Path | None = None) -> Findings:
        title, items = None, list[Item]()
        for statement, plan in self._plan(spec, folder or self._folder):
            match statement:
                case nodes.Prose("title", text):
                    title = text
                case nodes.Prose(word, text):
                    items.append(Section(text) if word == "section" else Paragraph(text))
                case nodes.Expect():
                    items.append(claims.judge(statement, self._last, self._last_terms))
            if plan is not None:
                with _working_on(statement), one_blas_thread(), self._workers.helping():
                    self._last = self._with_outside_note(self._execute(plan))
                self._last_terms = _terms_of(plan)
                items.append(self._last)
        seeds = tuple(dict.fromkeys(item.seed for item in items if isinstance(item, Result)))
        tables = tuple(self._catalog.used.values())
        return Findings(title, tuple(items), spec.source.text, seeds, tables)

    @room_to_recurse()
    def value(self, source: SourceText) -> str:
        """A value of the last result, for a sentence."""
        return claims.spell(parse_value(source), self._last, self._last_terms)

    def _plan(
        self, spec: nodes.Spec, folder: Path | None
    ) -> list[tuple[nodes.Statement, Plan | None]]:
        titles = [each for each in spec.statements if getattr(each, "word", None) == "title"]
        if len(titles) > 1:
            raise EvalspecError(
                "a report has one title", titles[1].span, "use `section` for a heading"
            )
        self._catalog.mentioned |= spec.names
        planned = []
        with _checks_of_lets() as checks:
            for statement in spec.statements:
                with _working_on(statement):
                    if isinstance(statement, nodes.Let):
                        checks.append((statement, declare_let(statement, self._catalog)))
                    else:
                        planned.append((statement, self._plan_one(statement, folder)))
        return planned

    def _plan_one(self, statement: nodes.Statement, folder: Path | None) -> Plan | None:
        catalog = self._catalog
        if isinstance(statement, nodes.Analysis):
            self._last_kind = type(statement).__name__.lower()
        match statement:
            case nodes.Fit():
                return plan_fit(statement, catalog)
            case nodes.Compare():
                return plan_compare(statement, catalog)
            case nodes.Bootstrap():
                return plan_bootstrap(statement, catalog)
            case nodes.Seed(seed) if not self._seed_is_fixed:
                catalog.seed = seed
            case nodes.Data():
                declare_data(statement, catalog, folder)
            case nodes.Statistic():
                declare_statistic(statement, catalog)
            case nodes.Expect():
                claims.check_names(statement.parts[0], self._last_kind)
        return None

    def _execute(self, plan: Plan) -> AnyResult:
        if isinstance(plan, FitPlan):
            return run_fit(plan, self._workers)
        if isinstance(plan, ComparePlan):
            return run_compare(plan, self._workers)
        return run_bootstrap(plan, self._workers)

    def _with_outside_note(self, result: AnyResult) -> AnyResult:
        if not (unused := self._catalog.unused_files):
            return result
        message = (
            f"No statement uses {listed([f'`{name}`' for name in unused])}. To replace the file of "
            '`data NAME = "…"`, give `--data NAME=FILE`.'
        )
        return replace(result, notes=(*result.notes, Note("table-unused", message)))


@contextmanager
def _working_on(statement: nodes.Statement) -> Iterator[None]:
    # Overflow and its kin are found in the results, where the row can be named.
    with pointing_at(statement.span), np.errstate(all="ignore"):
        try:
            yield
        except MemoryError:
            hint = "use fewer rows, columns or levels, or fewer `--jobs`"
            raise EvalspecError("this needs more memory than there is", hint=hint) from None


@contextmanager
def _checks_of_lets() -> Iterator[list[tuple[nodes.Let, Callable[[], None]]]]:
    """Runs them last, so that a limit is met before a large table is simulated.

    A broken `let` still comes before any other mistake below it, which it may have caused.
    """
    checks: list[tuple[nodes.Let, Callable[[], None]]] = []
    later = None
    try:
        yield checks
    except LimitError:
        raise
    except EvalspecError as error:
        later = error
    for statement, check in checks:
        with _working_on(statement):
            check()
    if later:
        raise later


def _terms_of(plan: Plan) -> Callable[[], list[str]]:
    """Lists the terms of the statement's formulas, which `selected` may be asked about."""
    subject = plan.statistics if isinstance(plan, BootstrapPlan) else plan
    entries = () if isinstance(subject, OfColumns) else subject.candidates.entries
    sides = [entry.recipe.side for entry in entries]
    return lambda: list(dict.fromkeys(term.label for side in sides for term in side.terms))
