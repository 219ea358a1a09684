"""What every analysis has: a table, a filter, a structure and options."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evalspec.arrays import Bools, Floats, Ints, mask_of, narrowed
from evalspec.errors import EvalspecError, counted
from evalspec.expressions.evaluate import evaluate, renumber
from evalspec.plan.names import kinds
from evalspec.plan.names.binder import Binder
from evalspec.plan.names.datasets import Dataset, Declared, Structure, View
from evalspec.plan.rows.catalog import Catalog
from evalspec.results.common import PARTS, Note
from evalspec.syntax import nodes
from evalspec.syntax.arguments import choice, match_options, whole_number
from evalspec.syntax.nodes import Node
from evalspec.syntax.writing import written

STRUCTURE_OPTIONS = {
    "group": "a column whose equal values mark rows that belong together",
    "time": "a column of numbers or dates that puts the rows in order",
    "period": "the times in one round of the seasons, where dates do not tell: 12 for months",
    "weights": "a column of precision or sampling weights",
    "frequency": "a column of counts: each row stands for that many",
}


@dataclass(frozen=True)
class Setting:
    statement: nodes.Analysis
    binder: Binder
    view: View
    kept: Ints | slice  # The rows that pass the statement's `where` and are in its subgroup.
    options: Mapping[str, Node]
    show: tuple[str, ...] | None
    seed: int

    @property
    def dataset(self) -> Dataset:
        return self.view.dataset

    @property
    def structure(self) -> Structure:
        return self.view.structure

    @property
    def passes(self) -> Bools:
        """Whether each row of the table is among those `kept`."""
        return mask_of(self.kept, len(self.dataset))


def bind_setting(
    statement: nodes.Analysis,
    catalog: Catalog,
    own: Collection[str] = (),
    columns: Sequence[Node] = (),
) -> Setting:
    """`own` are the options that only this kind of statement takes.

    `columns` are those that it names in a way of its own, by which too its table is found.
    """
    per = statement.clause("per")
    dataset = catalog.dataset_for(statement, [*columns, *per])
    binder = catalog.binder(dataset)
    owner = f"`{statement.word}`"
    options = match_options(statement.clause("with"), [*own, *STRUCTURE_OPTIONS, "show"], owner)
    view = View(
        dataset, bind_structure(options, binder), declared(per[0], binder).value if per else None
    )
    kept = rows_kept(statement, binder, view)
    show = parts_to_show(options)
    return Setting(statement, binder, view, kept, options, show, catalog.seed)


def rows_kept(statement: nodes.Analysis, binder: Binder, view: View) -> Ints | slice:
    """Those that pass its `where` and are in its subgroup. The view may be of another table."""
    where, kept = statement.clause("where"), in_subgroup(statement, binder, view)
    return narrowed(kept, passing(where[0], binder, view)[kept]) if where else kept


def in_subgroup(statement: nodes.Analysis, binder: Binder, view: View) -> Ints | slice:
    """A statement is planned once for each value, which then follows the column in its `per`."""
    if not (per := statement.clause("per")):
        return slice(None)
    label, expr, _ = declared(per[0], binder)
    column, value = view.value(expr), evaluate(binder.bind(per[1]), {})
    code = renumber(value, column.levels) if column.levels else value.values
    if not len(kept := view.rows_with(expr, float(code))):
        message = f"{view.dataset.name} has no row with this value of `{label}`"
        raise EvalspecError(message, per[0].span, "leave the value out with `where`")
    return slice(None) if len(kept) == len(view.dataset) else kept


def parts_to_show(options: Mapping[str, Node]) -> tuple[str, ...] | None:
    if (named := options.get("show")) is None:
        return None
    parts = named.parts if isinstance(named, nodes.ListOf) else (named,)
    return tuple(dict.fromkeys(choice(each, PARTS, "part of a result") for each in parts))


def bind_structure(options: Mapping[str, Node], binder: Binder) -> Structure:
    """The table's own structure, with what these options add or replace."""
    columns = (name for name in STRUCTURE_OPTIONS if name in options and name != "period")
    if isinstance(count := options.get("frequency"), nodes.Number):
        hint = f"for the length of a season, write `period = {written(count)}`"
        raise EvalspecError("`frequency` takes a column of counts", count.span, hint)
    given = {name: declared(options[name], binder) for name in columns}
    for name in given.keys() & {"time", "weights", "frequency"}:
        kinds.require(given[name].value, "number", options[name], f"`{name}`")
    structure = replace(binder.dataset.structure, **given)
    if (period := options.get("period")) is None:
        return structure
    if structure.time is None:
        raise EvalspecError("a `period` needs `time`", period.span, "declare `time = column` too")
    return replace(structure, time=structure.time._replace(period=whole_number(period, "`period`")))


def declared(node: Node, binder: Binder) -> Declared:
    """The column that an option names. In quotes, as Python users will write it, it is the same."""
    if isinstance(node, nodes.Text):
        node = nodes.Name(node.value, span=node.span)
    if isinstance(node, nodes.ListOf):
        hint = "make one from several first, as in `let t = year + quarter / 4`"
        raise EvalspecError(f"`{written(node)}` is not one column", node.span, hint)
    value = binder.bind(node)
    if not value.by_row:
        raise EvalspecError(f"`{written(node)}` is not a column", node.span, "name a column")
    return Declared(node.text if isinstance(node, nodes.Name) else written(node), value)


def passing(condition: Node, binder: Binder, view: View) -> Bools:
    """The rows for which a `where` holds."""
    expr = binder.bind_condition(condition)

    def find() -> tuple[Bools, Note]:
        return _passing(condition, view.value(expr).values, binder, view.dataset)

    kept, note = view.once(("where", expr.key, written(condition)), find)
    binder.remarks.add(note)
    return kept


def _passing(
    condition: Node, values: Floats, binder: Binder, dataset: Dataset
) -> tuple[Bools, Note]:
    text = written(condition)
    if (broken := np.isinf(values)).any():
        message = f"`{text}` cannot be computed for {dataset.locate(broken.argmax())}"
        raise EvalspecError(message, condition.span, "guard it, as in `x > 0 and log(x) > 1`")
    kept = values == 1
    if not kept.any():
        message = f"none of the {counted(len(dataset), 'row')} of {dataset.name} passes `{text}`"
        absent = [note.message for note in binder.remarks.notes if note.code == "value-absent"]
        raise EvalspecError(
            message, condition.span, absent[0] if absent else "loosen the condition"
        )
    unknown = int(np.isnan(values).sum())
    because = (
        f" It is missing for {counted(unknown, 'row')}, which it leaves out." if unknown else ""
    )
    message = f"`where {text}` keeps {kept.sum():,} of {counted(len(dataset), 'row')}.{because}"
    return kept, Note("rows-filtered", message)
