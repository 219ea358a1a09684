"""The statements that change what later ones see: `data`, `let` and `statistic`."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from evalspec import limits
from evalspec.errors import EvalspecError, pointing_at
from evalspec.expressions import tree
from evalspec.expressions.functions import DISTRIBUTIONS, FUNCTIONS
from evalspec.expressions.summaries import SUMMARIES
from evalspec.plan import habits
from evalspec.plan.binder import COLUMN_FUNCTIONS, Binder, Definition
from evalspec.plan.catalog import Catalog
from evalspec.plan.datasets import Dataset, View
from evalspec.plan.setting import STRUCTURE_OPTIONS, bind_structure, passing
from evalspec.syntax import nodes
from evalspec.syntax.arguments import constant, match_arguments, match_options, whole_number
from evalspec.syntax.nodes import Node
from evalspec.syntax.writing import written
from evalspec.tables import READ_OPTIONS, match_name, read_options
from evalspec.tables.options import Given


def declare_data(statement: nodes.Data, catalog: Catalog, folder: Path | None) -> None:
    name, source = statement.name and statement.name.text, statement.parts[0]
    known = [*STRUCTURE_OPTIONS, *(READ_OPTIONS if isinstance(source, nodes.Text) else ())]
    options = match_options(statement.clause("with"), known, "`data`")
    if isinstance(source, nodes.Text):
        reading = {key: _literal(node) for key, node in options.items() if key in READ_OPTIONS}
        with pointing_at(statement.span):
            how = read_options(reading)
        with pointing_at(source.span):
            table = catalog.read(name, source.value, folder, how)
        dataset = Dataset(table.name, table, np.arange(table.rows))
    else:
        dataset = Dataset(name or written(source), None, np.arange(_row_count(source)))

    binder = catalog.binder(dataset)
    structure = bind_structure(options, binder)
    if where := statement.clause("where"):
        kept = passing(where[0], binder, View(dataset, structure))
        dataset = Dataset(dataset.name, dataset.table, dataset.positions[kept])
    catalog.declare(name, replace(dataset, structure=structure, notes=binder.remarks.notes))


def _row_count(call: Node) -> int:
    assert isinstance(call, nodes.Call)
    if call.name.text != "rows":
        hint = 'write `data "file.csv"`, or `data rows(100)` to simulate'
        raise EvalspecError(f"unknown source of data `{call.name.text}`", call.name.span, hint)
    count = whole_number(match_arguments(call, ["n"])["n"], "the number of rows")
    limits.ROWS.check(count, call.span)
    return count


def _literal(node: Node) -> Given:
    if isinstance(node, nodes.ListOf):
        members = map(_literal, node.parts)
        return tuple(each if isinstance(each, str | float) else str(each) for each in members)
    if isinstance(node, nodes.Text | nodes.Boolean):
        return node.value
    if isinstance(node, nodes.Name):
        return node.text
    if (value := constant(node)) is None:
        raise EvalspecError(f"`{written(node)}` is not a value", node.span, "put text in quotes")
    return value


def declare_let(statement: nodes.Let, catalog: Catalog) -> None:
    dataset, numbers = catalog.dataset_for(statement), statement.numbers
    count = 1 if numbers is None else numbers.high - numbers.low + 1
    if count < 1:
        raise EvalspecError("this range is empty", statement.span, "write the lower end first")
    limits.CELLS.check((len(dataset.names) + count) * len(dataset), statement.span)
    limits.DESIGN_COLUMNS.check(count, statement.span)
    limits.NODES.check(count * sum(1 for _ in statement.parts[0].walk()), statement.span)

    binder, stem = catalog.binder(dataset), statement.name.text
    names = [stem] if numbers is None else [stem + written(each) for each in numbers.numbers()]
    with pointing_at(statement.span):
        lets = dict(_define(name, statement.parts[0], binder, catalog.seed) for name in names)
    catalog.update(dataset, dataset.with_lets(lets, binder.remarks.notes))


def _define(name: str, body: Node, binder: Binder, seed: int) -> tuple[str, tree.Defined]:
    dataset = binder.dataset
    if name not in dataset.names and (loosely := _loose_source(name, dataset)):
        name = loosely
    # A column that is defined again must not repeat its earlier draws.
    earlier = dataset.lets[name].key if name in dataset.lets else None
    stream = repr((seed, dataset.name, name, earlier))
    value = Binder(dataset, binder.statistics, binder.remarks, stream).bind(body)
    defined = tree.Defined(name, kind=value.kind, parts=(value,))
    if (broken := np.isinf(View(dataset).value(defined).values)).any():
        message = f"`{written(body)}` is not a finite number in {dataset.locate(broken.argmax())}"
        hint = "leave such rows out with `data … where`, or guard it with `ifelse`"
        raise EvalspecError(message, body.span, hint)
    return name, defined


def _loose_source(name: str, dataset: Dataset) -> str | None:
    """`let city_mpg = …` replaces `city-mpg`; but `let x = log(X)` leaves `X` as it is."""
    found = match_name(name, dataset.table.names) if dataset.table else None
    return found if found and not found.replace(".", "_").isidentifier() else None


def declare_statistic(statement: nodes.Statistic, catalog: Catalog) -> None:
    name, parameters = statement.name, [each.text for each in statement.parameters]
    if len(set(parameters)) < len(parameters):
        raise EvalspecError("two arguments have one name", statement.span, "rename one of them")
    if name.text in {*FUNCTIONS, *COLUMN_FUNCTIONS, *DISTRIBUTIONS, "coef", "r2", "selection"}:
        message = f"`{name.text}` already has a meaning"
        raise EvalspecError(message, name.span, "give the statistic another name")
    known = {*FUNCTIONS, *COLUMN_FUNCTIONS, *DISTRIBUTIONS, *SUMMARIES, *catalog.statistics}
    for call in (node for node in statement.walk() if isinstance(node, nodes.Call)):
        if call.name.text == name.text and name.text not in known:
            hint = "a statistic can use only those above it"
            raise EvalspecError(f"statistic `{name.text}` uses itself", call.span, hint)
        if call.name.text not in known:
            raise habits.unknown_function(call.name, catalog.statistics)
    used = {node.name.text for node in statement.walk() if isinstance(node, nodes.Call)}
    above = {each: catalog.statistics[each] for each in used & catalog.statistics.keys()}
    catalog.statistics[name.text] = Definition(statement, above)
