"""The plan of a `predict`: the new rows, from a table or from lists of values."""

from dataclasses import dataclass, replace
from math import prod

import numpy as np
import pandas as pd

from evalspec import limits
from evalspec.arrays import Ints, narrowed
from evalspec.errors import EvalspecError, counted
from evalspec.expressions.evaluate import renumber
from evalspec.plan.binding import make_learner
from evalspec.plan.leverages import check_leverages
from evalspec.plan.names.binder import Binder
from evalspec.plan.names.datasets import Dataset, ForeignView, View
from evalspec.plan.rows.setting import declared, passing, rows_kept
from evalspec.results.common import Note
from evalspec.statements.kind import Above
from evalspec.statements.marginal.question import Question
from evalspec.statements.predict.rows import RowsToPredict
from evalspec.syntax import nodes
from evalspec.syntax.arguments import constant, items, name_of
from evalspec.syntax.mistakes import PREDICT_FORMS
from evalspec.syntax.nodes import Node
from evalspec.syntax.writing import written
from evalspec.tables import from_frame

_SPELLINGS = {
    "number": "a number",
    "boolean": "`true` or `false`",
    "text": "text in quotes",
    "date": 'a date such as `"2024-03-31"`',
}


@dataclass(frozen=True)
class PredictPlan:
    question: Question
    source: RowsToPredict

    def describe(self) -> list[str]:
        rows = counted(len(self.source.positions), "row")
        return [f"{rows} of {self.source.dataset.name}, by the model above"]


def plan_predict(statement: nodes.Analysis, above: Above) -> PredictPlan:
    question, using = Question.of(statement, above), statement.clause("using")
    if bool(using) == bool(statement.parts):
        what = "takes a table or values, not both" if using else "needs rows to predict"
        raise EvalspecError(f"`predict` {what}", statement.span, PREDICT_FORMS)
    source = _table(question, above) if using else _grid(question, above)
    entries = question.candidates.entries
    # What several candidates need depends on which of them wins, and a search on what it keeps.
    if len(entries) == 1 and not entries[0].recipe.searches:
        groups = [each for special in entries[0].recipe.side.specials for each in special.groups]
        source.check([each.value for each in entries[0].recipe.factors if each not in groups])
        if any(each.name == "absorb" for each in entries[0].recipe.side.specials):
            learner = make_learner(entries[0], question.candidates)
            check_leverages(learner, question.candidates.everything, statement.span)
    return PredictPlan(question, source)


def _is_split(question: Question) -> bool:
    """Whether the model is one of several, each for a subgroup."""
    return bool(question.candidates.setting.statement.clause("per"))


def _table(question: Question, above: Above) -> RowsToPredict:
    statement, home = question.statement, question.candidates.setting
    dataset = above.catalog.named(name_of(statement.clause("using")[0], "a table"))
    binder, view = above.catalog.binder(dataset), ForeignView.of(dataset, home.view)
    if not _is_split(question):
        kept = rows_kept(statement, binder, View(dataset))
        notes = list[Note]()
    else:
        kept, notes = _of_subgroup(question, view)
        if where := statement.clause("where"):
            kept = narrowed(kept, passing(where[0], binder, View(dataset))[kept])
    if not len(dataset.positions[kept]):
        raise EvalspecError(f"{dataset.name} has no row of this subgroup", statement.span)
    return RowsToPredict(view, kept, (*notes, *binder.remarks.notes))


def _of_subgroup(question: Question, view: ForeignView) -> tuple[Ints, list[Note]]:
    """Each subgroup's model predicts the rows of that subgroup."""
    home = question.candidates.setting
    label, expr, _ = declared(question.statement.clause("per")[0], home.binder)
    seen, column = home.view.value(expr), view.value(expr)

    def count_strays() -> int:
        values = renumber(column, seen.levels) if column.kind == "text" else column.values
        return int((~np.isin(values, seen.values)).sum())

    own, notes = replace(seen, values=seen.values[home.kept][:1]), []
    (code,) = renumber(own, column.levels) if column.kind == "text" else own.values
    if strays := view.once("strays", count_strays):
        message = f"Left out {counted(strays, 'row')} whose `{label}` has no model."
        notes.append(Note("rows-dropped", message))
    return view.rows_with(expr, code), notes


def _grid(question: Question, above: Above) -> RowsToPredict:
    statement, home = question.statement, question.candidates.setting
    for word in ("where", *["per"] * (not _is_split(question))):
        if clause := statement.clause(word):
            message = f"`{word}` picks rows of a table, and this `predict` has values"
            raise EvalspecError(message, clause[0].span, "list just the values that you want")
    binder, lists = Binder(home.dataset, above.catalog.statistics), {}
    for keyword in statement.parts:
        assert isinstance(keyword, nodes.Keyword)
        if (name := binder.column_name(keyword.name)) in lists:
            hint = f"put its values in one list: `{keyword.name.text} = [1, 2]`"
            raise EvalspecError(f"`{name}` is given twice", keyword.span, hint)
        lists[name] = _values(keyword.value, home.dataset.column(name).kind, name)
    limits.PREDICTIONS.check(prod(map(len, lists.values())), statement.span)
    places = np.indices([len(each) for each in lists.values()]).reshape(len(lists), -1)
    columns = {name: each[own] for (name, each), own in zip(lists.items(), places, strict=True)}
    table = from_frame(pd.DataFrame(columns), "the values given")
    view = ForeignView(Dataset(table.name, table, np.arange(table.rows)), home.view)
    return RowsToPredict(view, slice(None), binder.remarks.notes, is_grid=True)


def _values(node: Node, kind: str, name: str) -> pd.Index:
    found: list[object] = []
    for item in items(node):
        if isinstance(item, nodes.Range):
            limits.PREDICTIONS.check(item.count(), item.span)
            found += [_value(each, kind, name) for each in item.numbers()]
        else:
            found.append(_value(item, kind, name))
    return pd.Index(found)


def _value(node: Node, kind: str, name: str) -> object:
    fixed = float(node.value) if isinstance(node, nodes.Boolean) else constant(node)
    if kind == "text" and (fixed is not None or isinstance(node, nodes.Text)):
        return node.value if isinstance(node, nodes.Text) else written(node)
    if kind == "number" and fixed is not None:
        return fixed
    if kind == "boolean" and fixed in (0, 1):
        return bool(fixed)
    if kind == "date" and isinstance(node, nodes.Text):
        date = pd.to_datetime(node.value, format="ISO8601", errors="coerce")
        if not pd.isna(date):
            return date
    message = f"`{written(node)}` is no value for `{name}`, which holds {kind} values"
    raise EvalspecError(message, node.span, f"write {_SPELLINGS[kind]}, or a list of them in `[…]`")
