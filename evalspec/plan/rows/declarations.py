"""The statements that change what later ones see: `data`, `let` and `statistic`."""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from evalspec import limits
from evalspec.errors import EvalspecError, pointing_at
from evalspec.expressions import tree
from evalspec.expressions.functions import DISTRIBUTIONS, FUNCTIONS
from evalspec.expressions.summaries import SUMMARIES
from evalspec.plan.names.binder import COLUMN_FUNCTIONS, Binder, Definition
from evalspec.plan.names.datasets import Dataset, View
from evalspec.plan.rows.catalog import Catalog
from evalspec.plan.rows.setting import STRUCTURE_OPTIONS, bind_structure, passing
from evalspec.syntax import nodes
from evalspec.syntax.arguments import constant, match_arguments, match_options, whole_number
from evalspec.syntax.nodes import Node
from evalspec.syntax.unknown import UnknownWordError
from evalspec.syntax.writing import written
from evalspec.tables import READ_OPTIONS, loose, match_name, read_options
from evalspec.tables.options import LONGEST_RANGE, Given

_BUILT_IN = {*FUNCTIONS, *COLUMN_FUNCTIONS, *DISTRIBUTIONS, *SUMMARIES}


def declare_data(statement: nodes.Data, catalog: Catalog, folder: Path | None) -> None:
    name, source = statement.name.text if statement.name else None, statement.parts[0]
    options = match_options(statement.clause("with"), STRUCTURE_OPTIONS | READ_OPTIONS, "`data`")
    if isinstance(source, nodes.Text):
        reading = {key: _literal(node) for key, node in options.items() if key in READ_OPTIONS}
        with pointing_at(statement.span):
            how = read_options(reading, has_clause=bool(options))
        with pointing_at(source.span):
            table = catalog.read(name, source.value, folder, how)
        dataset = Dataset(table.name, table, np.arange(table.rows))
    else:
        dataset = Dataset(name or written(source), None, np.arange(_row_count(source)))
        if statement.clauses:
            hint = "make them with `let`, and put this clause on the statements that use them"
            raise EvalspecError("`rows` has no columns yet", statement.clauses[0].span, hint)

    binder = catalog.binder(dataset)
    structure = bind_structure(options, binder)
    if where := statement.clause("where"):
        kept = passing(where[0], binder, View(dataset, structure))
        dataset = Dataset(dataset.name, dataset.table, dataset.positions[kept])
    catalog.declare(name, replace(dataset, structure=structure, remarks=binder.remarks))


def _row_count(call: Node) -> int:
    assert isinstance(call, nodes.Call)
    if call.name.text != "rows":
        hint = 'write `data "file.csv"`, or `data rows(100)` to simulate'
        raise EvalspecError(f"unknown source of data `{call.name.text}`", call.name.span, hint)
    count = whole_number(match_arguments(call, ["n"])["n"], "the number of rows")
    limits.ROWS.check(count, call.span)
    return count


def _members(item: Node) -> list[Node]:
    """`97..99` in a list is three of its members."""
    if not isinstance(item, nodes.Range):
        return [item]
    if item.count() > LONGEST_RANGE:
        raise EvalspecError("this range is too long", item.span, "filter the rows with `where`")
    return item.numbers()


def _literal(node: Node) -> Given:
    if isinstance(node, nodes.Range):
        return range(node.low, node.high + 1)
    if isinstance(node, nodes.ListOf):
        members = (_literal(part) for item in node.parts for part in _members(item))
        return tuple(each if isinstance(each, str | float) else str(each) for each in members)
    if isinstance(node, nodes.Text | nodes.Boolean):
        return node.value
    if isinstance(node, nodes.Name):
        return node.text
    if (value := constant(node)) is None:
        raise EvalspecError(f"`{written(node)}` is not a value", node.span, "put text in quotes")
    return value


def declare_let(statement: nodes.Let, catalog: Catalog) -> Callable[[], None]:
    """Returns the check of its values, which can wait until all the limits have been checked."""
    dataset, numbers, body = catalog.dataset_for(statement), statement.numbers, statement.parts[0]
    count = 1 if numbers is None else numbers.count()
    limits.NEW_COLUMNS.check(count, statement.span)
    columns = len(dataset.table.names if dataset.table else ()) + len(dataset.lets) + count
    limits.CELLS.check(columns * len(dataset), statement.span)
    limits.NODES.check(count * sum(1 for _ in body.walk()), statement.span)

    binder, stem = catalog.binder(dataset), statement.name.text
    names = [stem] if numbers is None else [stem + written(each) for each in numbers.numbers()]
    used = {node.text for node in body.walk() if isinstance(node, nodes.Name)}
    names = [_column_to_set(name, used, binder) for name in names]
    taken = _streams_in_use(dataset, set(names), used)
    lets = {}
    for name in names:
        streams = (f"{(catalog.seed, dataset.name, name)} {each}" for each in itertools.count())
        value = replace(binder, streams=(each for each in streams if each not in taken)).bind(body)
        lets[name] = tree.Defined(name, kind=value.kind, parts=(value,))
    catalog.update(dataset, dataset.with_lets(lets, binder.remarks))
    # The check must not keep each `let`'s own copy of all those before it.
    return partial(_check_finite, View(replace(dataset, lets={})), lets.values(), body)


def _column_to_set(name: str, used: set[str], binder: Binder) -> str:
    """`let hp = log(hp)` replaces `HP`, and any `let city_mpg` replaces `city-mpg`.

    But `let x = log(X)` adds a column, and leaves `X` as it is.
    """
    dataset = binder.dataset
    if name in dataset.lets:
        return name
    is_used, sources = name in used, dataset.table.names if dataset.table else ()
    try:
        found = match_name(name, dataset.names if is_used else sources)
    except EvalspecError:
        return name
    if found is None or found == name or (not is_used and found.replace(".", "_").isidentifier()):
        return name
    binder.remarks.matched[name] = found
    return found


def _streams_in_use(dataset: Dataset, names: set[str], used: set[str]) -> set[str]:
    """A column that is defined again must not repeat draws that live on in any column."""
    if names.isdisjoint(dataset.lets):
        return set()
    keys = set(map(loose, used))
    staying = [
        let for name, let in dataset.lets.items() if name not in names or loose(name) in keys
    ]
    found = tree.nodes_in(staying, stop_at=lambda each: not each.draws)
    return {each.stream for each in found if isinstance(each, tree.Draw)}


def _check_finite(view: View, lets: Iterable[tree.Defined], body: Node) -> None:
    for let in lets:
        with pointing_at(body.span):
            broken = np.any([np.isinf(each.values) for each in view.values_in_use(let)], axis=0)
        if broken.any():
            place = view.dataset.locate(broken.argmax())
            message = f"`{let.name}` cannot be made: `{written(body)}` is not finite in {place}"
            hint = "leave such rows out with `data … where`, or guard it with `ifelse`"
            raise EvalspecError(message, body.span, hint)


def declare_statistic(statement: nodes.Statistic, catalog: Catalog) -> None:
    """From here on, it takes the place of any function of the same name."""
    name, parameters = statement.name.text, [each.text for each in statement.parameters]
    if len(set(parameters)) < len(parameters):
        raise EvalspecError("two arguments have one name", statement.span, "rename one of them")
    calls = [node.name for node in statement.walk() if isinstance(node, nodes.Call)]
    above = {call.text: found for call in calls if (found := catalog.statistics.get(call.text))}
    for call in (each for each in calls if each.text not in above and each.text not in _BUILT_IN):
        if call.text == name:
            hint = "a statistic can use only those above it"
            raise EvalspecError(f"statistic `{name}` uses itself", call.span, hint)
        raise UnknownWordError(call, "function", catalog.statistics)
    size = sum(1 for _ in statement.parts[0].walk())
    size += sum(above[call.text].size for call in calls if call.text in above)
    catalog.statistics[name] = Definition(statement, above, size)
