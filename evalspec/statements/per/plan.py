"""Plans a statement once for each value of its `per` column."""

from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from evalspec import limits
from evalspec.arrays import numbered, sums_by
from evalspec.errors import EvalspecError, counted
from evalspec.plan.rows.catalog import Catalog
from evalspec.plan.rows.setting import Setting, bind_setting, declared
from evalspec.results.common import Note
from evalspec.statements.kind import Above, PlannedStep, StatementKind
from evalspec.syntax import nodes
from evalspec.syntax.nodes import Node
from evalspec.syntax.writing import written


@dataclass(eq=False)
class Branch:
    """One value's part of the statement."""

    value: str
    clause: nodes.Clause  # `per`, with the column and then this value.
    rows: int
    step: PlannedStep[Any, Any] | None = None
    failure: EvalspecError | None = None  # Of planning, or of the run.
    needs: "Branch | None" = None  # That of the model above, which may yet fail in its run.


@dataclass(eq=False)
class PerStep:
    kind: StatementKind[Any, Any]
    statement: nodes.Analysis
    column: str
    setting: Setting  # Of all the values together.
    branches: list[Branch]
    notes: tuple[Note, ...] = ()

    @property
    def first(self) -> PlannedStep[Any, Any]:
        return next(each.step for each in self.branches if each.step)

    def describe(self) -> list[str]:
        lines = [f"within each of {counted(len(self.branches), 'value')} of {self.column}"]
        lines += [f"{e.value}: no result: {e.failure.message}" for e in self.branches if e.failure]
        shown = next(each for each in self.branches if each.step)
        return [*lines, f"for {shown.value}:", *(f"  {e}" for e in self.first.plan.describe())]

    def check_some_succeed(self) -> None:
        """What fails for every value is a mistake in the spec, and stops the run."""
        failures = [each.failure for each in self.branches if each.failure]
        if len(failures) < len(self.branches):
            return
        largest = max(self.branches, key=lambda each: each.rows)
        error = largest.failure or failures[0]
        if largest.rows > 1 and all(each.message == error.message for each in failures):
            raise error
        message = f"no value of `{self.column}` gives a result; for `{largest.value}`, "
        hint = "make larger subgroups, as with `per cut(x, [20, 40])`, or simplify the statement"
        raise EvalspecError(message + error.message, error.span or self.statement.span, hint)


Step: TypeAlias = PlannedStep[Any, Any] | PerStep


def plan_statement(
    kind: StatementKind[Any, Any],
    statement: nodes.Analysis,
    catalog: Catalog,
    model: Step | None,
) -> Step:
    """`model` is the last step that left one."""
    per = statement.clause("per")
    if isinstance(model, PerStep):
        if kind.uses_model:
            return _following(kind, statement, catalog, model)
        model = None
    if not per:
        return PlannedStep(kind, kind.plan(statement, Above(catalog, model)))
    if kind.uses_model and not kind.splits_model:
        message = f"`{kind.word}` uses the model above, which is one for all the rows"
        raise EvalspecError(message, per[0].span, f"put `per {written(per[0])}` on that model")
    step = _branches(kind, statement, catalog, per[0])
    for branch in step.branches:
        _plan(step, branch, Above(catalog, model))
    step.check_some_succeed()
    return step


def _following(
    kind: StatementKind[Any, Any], statement: nodes.Analysis, catalog: Catalog, model: PerStep
) -> PerStep:
    """A statement that uses a model of each subgroup runs for each, whether or not it says so."""
    per = statement.clause("per")
    if per and per[0] != model.branches[0].clause.parts[0]:
        message = f"the model above is fitted `per {model.column}`"
        raise EvalspecError(message, per[0].span, "leave this `per` out")
    branches = [Branch(e.value, e.clause, e.rows, failure=e.failure) for e in model.branches]
    step = PerStep(kind, statement, model.column, model.setting, branches)
    for branch, above in zip(branches, model.branches, strict=True):
        if above.step:
            branch.needs = above
            _plan(step, branch, Above(catalog, above.step))
    step.check_some_succeed()
    return step


def _plan(step: PerStep, branch: Branch, above: Above) -> None:
    statement = _without_per(step.statement)
    statement = replace(statement, clauses=(*statement.clauses, branch.clause))
    try:
        branch.step = PlannedStep(step.kind, step.kind.plan(statement, above))
    except limits.LimitError:
        raise
    except EvalspecError as error:
        branch.failure = error


def _without_per(statement: nodes.Analysis) -> nodes.Analysis:
    return replace(statement, clauses=tuple(e for e in statement.clauses if e.word != "per"))


def _branches(
    kind: StatementKind[Any, Any], statement: nodes.Analysis, catalog: Catalog, node: Node
) -> PerStep:
    setting = bind_setting(_without_per(statement), catalog, kind.options, [node])
    label, expr, _ = declared(node, setting.binder)
    column = setting.view.value(expr)
    known = setting.passes & np.isfinite(column.values)
    if not known.any():
        raise EvalspecError(f"`{label}` is missing in every row", node.span, "name another column")
    values, codes = numbered(column.values[known])
    limits.SUBGROUPS.check(len(values), node.span)
    branches = []
    for value, size in zip(
        values.tolist(), sums_by(codes, setting.view.counts[known]), strict=True
    ):
        text, span = column.spell(value), node.span
        own = nodes.Text(text, span=span) if column.levels else nodes.Number(repr(value), span=span)
        branches.append(Branch(text, nodes.Clause("per", parts=(node, own), span=span), int(size)))
    notes = []
    if unknown := int(setting.passes.sum() - known.sum()):
        message = f"Left out {counted(unknown, 'row')} in which `{label}` is missing."
        notes.append(Note("rows-dropped", message))
    return PerStep(kind, statement, label, setting, branches, tuple(notes))
