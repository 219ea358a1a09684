"""Runs a spec, once the whole of it has been planned."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, Self, TypeVar

from evalspec.errors import EvalspecError, SourceText, listed, suggest
from evalspec.host import room_to_recurse
from evalspec.learners.estimators.own import own_learners
from evalspec.plan.rows.catalog import Catalog, OutsideData
from evalspec.planner import Planner, working_on
from evalspec.results.common import Note, Result
from evalspec.results.findings import Finding, Findings, Paragraph, Section, results_in
from evalspec.results.subgroups import Subgroups
from evalspec.statements import claims
from evalspec.statements.per.plan import PerStep, Step
from evalspec.statements.per.run import judge_each, run_per
from evalspec.syntax import nodes, parse_value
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
        notes_unused: bool = True,
    ) -> None:
        """Paths start at `folder`, and may not leave `root`. `seed` replaces the specs' own.

        A page turns `notes_unused` off, since a later block may yet use a table.
        """
        if engine not in ENGINES:
            raise EvalspecError(f"unknown engine `{engine}`", hint=suggest(str(engine), ENGINES))
        if seed is not None and (not isinstance(seed, Integral) or seed < 0):
            raise EvalspecError(f"the seed must be a whole number from 0, not {seed!r}")
        self.catalog = Catalog(data, int(seed or 0), engine, root)
        self.catalog.learners = own_learners(models)
        self._planner = Planner(self.catalog, seed_is_fixed=seed is not None)
        self._notes_unused = notes_unused
        self._folder = folder
        self._workers = Workers(jobs, scheduler)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._workers.close()

    @property
    def files(self) -> list[Path]:
        """The data files that have been asked for."""
        return self.catalog.files

    @room_to_recurse()
    def check(self, spec: nodes.Spec, folder: Path | None = None) -> list[str]:
        """The plan, in words. Nothing is fitted."""
        lines = []
        for statement, step in self._planner.plan(spec, folder or self._folder):
            if step and isinstance(statement, nodes.Analysis):
                lines.append(f"line {statement.span.line}: {statement.word}")
                plan = step if isinstance(step, PerStep) else step.plan
                lines += (f"  {line}" for line in plan.describe())
        return lines

    @room_to_recurse()
    def run(self, spec: nodes.Spec, folder: Path | None = None) -> Findings:
        title, items = None, list[Finding]()
        with self._workers.helping():  # To read the tables.
            steps = self._planner.plan(spec, folder or self._folder)
        for statement, step in steps:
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
        with working_on(statement, plan), one_blas_thread(), self._workers.helping():
            if isinstance(step, PerStep):
                return self._with_outside_note(run_per(step, self._workers))
            result: Result = self._with_outside_note(step.kind.run(step.plan, self._workers))
        step.result = result
        return result

    @room_to_recurse()
    def value(self, source: SourceText) -> str:
        """A value of the last result, for a sentence."""
        if isinstance(self._planner.last, PerStep):
            message = f"the result above has a value for each `{self._planner.last.column}`"
            hint = "for one subgroup's, repeat the statement with `where` in place of `per`"
            raise EvalspecError(message, parse_value(source).span, hint)
        return claims.spell(parse_value(source), self._planner.last)

    def _with_outside_note(self, result: Noted) -> Noted:
        if not (self._notes_unused and (unused := self.catalog.unused_files)):
            return result
        message = (
            f"No statement uses {listed([f'`{name}`' for name in unused])}. To replace the file of "
            '`data NAME = "…"`, give `--data NAME=FILE`.'
        )
        return replace(result, notes=(*result.notes, Note("table-unused", message)))
