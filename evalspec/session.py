"""Plans a whole spec, and only then runs it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np

from evalspec.errors import EvalspecError, SourceText, listed, pointing_at, suggest
from evalspec.host import room_to_recurse
from evalspec.limits import LimitError
from evalspec.plan.names.hints import UnknownFunctionError
from evalspec.plan.rows.catalog import Catalog, OutsideData
from evalspec.plan.rows.declarations import declare_data, declare_let, declare_statistic
from evalspec.results.common import Note, Result
from evalspec.results.findings import Finding, Findings, Paragraph, Section
from evalspec.statements import claims
from evalspec.statements.kind import Above, PlannedStep
from evalspec.statements.table import STATEMENTS, check_clauses
from evalspec.syntax import nodes, parse_value
from evalspec.vocabulary import words
from evalspec.workers import Workers, one_blas_thread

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
        self._last: PlannedStep[Any, Any] | None = None  # What a claim speaks of.
        self._last_model: PlannedStep[Any, Any] | None = None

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
        for statement, step in self._plan(spec, self._folder):
            if step and isinstance(statement, nodes.Analysis):
                lines.append(f"line {statement.span.line}: {statement.word}")
                lines += (f"  {line}" for line in step.plan.describe())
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
                case nodes.Expect():
                    items.append(claims.judge(statement, step))
                case nodes.Analysis() if step:
                    with _working_on(statement), one_blas_thread(), self._workers.helping():
                        result = step.kind.run(step.plan, self._workers)
                    step.result = self._with_outside_note(result)
                    items.append(step.result)
        seeds = tuple(dict.fromkeys(item.seed for item in items if isinstance(item, Result)))
        tables = tuple(self._catalog.used.values())
        return Findings(title, tuple(items), spec.source.text, seeds, tables)

    @room_to_recurse()
    def value(self, source: SourceText) -> str:
        """A value of the last result, for a sentence."""
        return claims.spell(parse_value(source), self._last)

    def _plan(
        self, spec: nodes.Spec, folder: Path | None
    ) -> list[tuple[nodes.Statement, PlannedStep[Any, Any] | None]]:
        """Each statement with its step: its own, or for an `expect` the one that it speaks of."""
        for statement in spec.statements:
            check_clauses(statement)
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

    def _plan_one(
        self, statement: nodes.Statement, folder: Path | None
    ) -> PlannedStep[Any, Any] | None:
        catalog = self._catalog
        match statement:
            case nodes.Analysis(word):
                kind = STATEMENTS[word]
                self._last = PlannedStep(
                    kind, kind.plan(statement, Above(catalog, self._last_model))
                )
                if kind.leaves_model:
                    self._last_model = self._last
                return self._last
            case nodes.Seed(seed) if not self._seed_is_fixed:
                catalog.seed = seed
            case nodes.Data():
                declare_data(statement, catalog, folder)
            case nodes.Statistic():
                declare_statistic(statement, catalog)
            case nodes.Expect():
                claims.check_names(statement.parts[0], self._last)
                return self._last
        return None

    def _with_outside_note(self, result: Result) -> Result:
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
        except UnknownFunctionError as error:
            raise error.explained(words()) from None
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
