"""Turns written arithmetic into expressions over a dataset's columns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from evalspec import limits
from evalspec.errors import EvalspecError, pointing_at
from evalspec.expressions import tree
from evalspec.expressions.functions import DISTRIBUTIONS, FUNCTIONS
from evalspec.expressions.summaries import SUMMARIES
from evalspec.expressions.tree import Expr
from evalspec.metrics import METRICS
from evalspec.plan.names import categories, hints, kinds, scores
from evalspec.plan.names.datasets import Dataset, Remarks, View
from evalspec.syntax import nodes
from evalspec.syntax.arguments import choice, constant, match_arguments, number, whole_number
from evalspec.syntax.nodes import Node
from evalspec.syntax.unknown import UnknownWordError
from evalspec.syntax.writing import written
from evalspec.tables import match_name

# Functions that see more than one row, without being summaries.
COLUMN_FUNCTIONS = {
    "lag": "`lag(x, k = 1)` is the value k steps earlier, within a group and in order of time",
    "diff": "`diff(x, k = 1)` is x less its lag",
    "scale": "standardised by the mean and the n − 1 sd",
    "impute": "x, with its gaps predicted from the other predictors; `by = mean` takes the mean",
    "cut": "`cut(x, [20, 40])` is x's interval, closed on the right; `labels` names them",
    "I": "its argument, as arithmetic",
}
_MOST_MEMBERS = 100_000


@dataclass(frozen=True)
class Definition:
    """A `statistic`, with those above it that it uses."""

    statement: nodes.Statistic
    above: Mapping[str, "Definition"]
    size: int  # Its nodes, with those of every statistic that it uses.


@dataclass(frozen=True)
class Binder:
    dataset: Dataset
    statistics: Mapping[str, Definition]
    remarks: Remarks = field(default_factory=Remarks)
    streams: Iterator[str] | None = None  # One seeds each draw of a `let`. Elsewhere are none.
    # Inside a statistic: its arguments, the conditions on its rows, and how deep the calls go.
    arguments: Mapping[str, Expr] = field(default_factory=dict)
    conditions: Mapping[str | None, Expr] = field(default_factory=dict)  # None is for them all.
    depth: int = 0
    _calls: dict[object, Expr] = field(default_factory=dict)

    def bind(self, node: Node) -> Expr:
        expr = self._bind(node)
        limits.NODES.check(expr.size, node.span)
        limits.DEFINITION_DEPTH.check(expr.depth, node.span)
        return expr

    def bind_condition(self, node: Node) -> Expr:
        """True and false, or a column of ones and zeros that stands for them."""
        expr = self.bind(node)
        if expr.kind == "number" and expr.by_row:
            values = View(self.dataset).value(expr).values
            if np.isin(values[np.isfinite(values)], (0, 1)).all():
                return tree.Operation(("!=",), kind="boolean", parts=(expr, tree.Constant(0.0)))
        return kinds.require(expr, "boolean", node, "a condition")

    def column(self, name: nodes.Name) -> Expr:
        with pointing_at(name.span):
            return self.dataset.column(self.column_name(name))

    def column_name(self, name: nodes.Name) -> str:
        if name.text in self.dataset.lets:  # Each `let` would otherwise index all the names anew.
            return name.text
        with pointing_at(name.span):
            matched = match_name(name.text, self.dataset.names)
        if matched is None:
            skipped = self.dataset.table.skipped if self.dataset.table else ""
            raise hints.unknown_column(name, self.dataset.name + skipped, self.dataset.names)
        if matched != name.text:
            self.remarks.matched[name.text] = matched
        return matched

    def columns_between(self, node: nodes.NameRange) -> tuple[str, ...]:
        names = self.dataset.names
        first, last = (names.index(self.column_name(end)) for end in (node.first, node.last))
        if first > last:
            message = f"`{names[first]}` comes after `{names[last]}` in the table"
            raise EvalspecError(message, node.span, "write the earlier column first")
        return names[first : last + 1]

    def _bind(self, node: Node) -> Expr:
        if (fixed := constant(node)) is not None:
            return tree.Constant(fixed)
        match node:
            case nodes.Text(text):
                return tree.Constant(text, kind="text")
            case nodes.Boolean(truth):
                return tree.Constant(float(truth), kind="boolean")
            case nodes.Name("pi", False) if self._is_unclaimed("pi"):
                return tree.Constant(np.pi)
            case nodes.Name(text):
                return self.arguments.get(text) or self.column(node)
            case nodes.Unary("not"):
                return tree.Apply("not", kind="boolean", parts=(self.bind_condition(*node.parts),))
            case nodes.Unary(sign):
                value = kinds.require(self.bind(*node.parts), "number", node.parts[0], f"`{sign}`")
                return tree.Apply("negative", parts=(value,)) if sign == "-" else value
            case nodes.Chain(("and" | "or", *_) as operators):
                conditions = tuple(map(self.bind_condition, node.parts))
                return tree.Operation(operators, kind="boolean", parts=conditions)
            case nodes.Chain(("in",)):
                return self._membership(*node.parts)
            case nodes.Chain(operators) if operators[0] not in (":", "~="):
                parts = [self.bind(part) for part in node.parts]
                if operators[0] in ("==", "!="):
                    self._check_levels(parts, node)
                return kinds.chain(node, parts)
            case nodes.Call():
                return self._call(node)
        raise hints.misplaced(node)

    def _membership(self, left: Node, right: Node) -> Expr:
        if isinstance(right, nodes.Range) and right.count() <= _MOST_MEMBERS:
            right = nodes.ListOf(parts=tuple(right.numbers()), span=right.span)
        value = self.bind(left)
        members = [self.bind(part) for part in right.parts if isinstance(right, nodes.ListOf)]
        if not members or not all(isinstance(each, tree.Constant) for each in members):
            hint = 'write `x in [1, 2]` or `x in ["a", "b"]`'
            raise EvalspecError("`in` takes a list of written values", right.span, hint)
        self._check_levels([value, *members], right)
        members = [kinds.comparable(value, each, right)[1] for each in members]
        return tree.Apply("in", kind="boolean", parts=(value, *members))

    def _check_levels(self, parts: list[Expr], node: Node) -> None:
        """Text that the column never holds is likely a misspelling, which would pass unseen."""
        columns = [part for part in parts if part.kind == "text" and part.by_row]
        constants = (part.value for part in parts if isinstance(part, tree.Constant))
        texts = [each for each in constants if isinstance(each, str)]
        if len(columns) != 1 or columns[0].learns:
            return
        levels = View(self.dataset).value(columns[0]).levels
        if note := hints.absent_values(texts, levels, node.span):
            self.remarks.add(note)

    def _call(self, call: nodes.Call) -> Expr:
        name = call.name.text
        if name in self.statistics:
            return self._statistic(call, self.statistics[name])
        if name in SUMMARIES:
            return self._summary(call)
        if name in DISTRIBUTIONS:
            return self._draw(call)
        if name == "cut":
            given = match_arguments(call, ["x", "breaks"], ["labels"])
            return categories.cut(self.bind(given["x"]), given)
        if name == "factor" and len(call.parts) > 1:
            return self.with_levels(match_arguments(call, ["x", "levels"]))
        if name in COLUMN_FUNCTIONS:
            return self._of_column(call)
        if name not in FUNCTIONS:
            raise UnknownWordError(call.name, "function", self.statistics)
        function = FUNCTIONS[name]
        more = [f"x{place + 1}" for place in range(len(function.parameters), len(call.parts))]
        optional = tuple(more) if function.repeats else function.optional
        given = match_arguments(call, function.parameters, optional)
        parts = [given[each] for each in function.parameters + optional if each in given]
        if name == "ifelse":
            branches = [None if self._is_na(part) else self.bind(part) for part in parts[1:]]
            return kinds.either(self.bind_condition(parts[0]), *branches, span=call.span)
        return kinds.applied(name, [self.bind(part) for part in parts], parts)

    def with_levels(self, given: Mapping[str, Node]) -> Expr:
        """The `x` of `factor`, in the order of its `levels`."""
        value = self.bind(given["x"])
        return categories.declared(value, View(self.dataset).value(value), given, self.remarks)

    def _is_unclaimed(self, name: str) -> bool:
        return name not in self.arguments and match_name(name, self.dataset.names) is None

    def _is_na(self, node: Node) -> bool:
        is_spelled_so = isinstance(node, nodes.Name) and node.text == "NA"
        return is_spelled_so and "NA" not in (*self.arguments, *self.dataset.names)

    def _as_number(self, node: Node) -> Node:
        """With a statistic's arguments written in, since they may be numbers."""
        passed = self.arguments.get(node.text) if isinstance(node, nodes.Name) else None
        if isinstance(passed, tree.Constant) and passed.kind == "number":
            return nodes.Number(repr(passed.value).removesuffix(".0"), span=node.span)
        return replace(node, parts=tuple(map(self._as_number, node.parts)))

    def _of_column(self, call: nodes.Call) -> Expr:
        name = call.name.text
        optional, named = ["k"] * (name in ("lag", "diff")), ["by"] * (name == "impute")
        given = match_arguments(call, ["x"], optional, named)
        value = self.bind(given["x"])
        if name == "I":
            return value
        if name == "impute":
            return imputed(value, value.kind in ("text", "boolean"), fills_by_mean(given))
        if name != "lag":
            kinds.require(value, "number", given["x"], f"`{name}`")
        if name == "scale":
            moments = (tree.Summary(each, weighted=True, parts=(value,)) for each in ("mean", "sd"))
            return tree.Apply("scale", parts=(value, *moments))
        if value.learns:
            hint = f"take the `{name}` first, and then the summary"
            raise EvalspecError(f"a summary cannot stand inside `{name}`", call.span, hint)
        steps = self._steps(self._as_number(given["k"])) if "k" in given else 1
        lagged = tree.Lag(steps, kind=value.kind, parts=(value,)) if steps else value
        return lagged if name == "lag" else tree.Operation(("-",), parts=(value, lagged))

    def _steps(self, node: Node) -> int:
        if number(node, "a lag") < 0:
            hint = "`lag(x, 1)` is the row before; a later row would let a model see the future"
            raise EvalspecError("a lag cannot be negative", node.span, hint)
        return whole_number(node, "a lag", least=0)

    def _unfiltered(self, call: nodes.Call) -> nodes.Call:
        bare = (part.parts[0] if isinstance(part, nodes.Filtered) else part for part in call.parts)
        return replace(call, parts=tuple(bare))

    def _filters(self, arguments: Sequence[Node]) -> list[Expr]:
        """The conditions written on these arguments, and those of the ones that they pass on."""
        written_here = (each.parts[1] for each in arguments if isinstance(each, nodes.Filtered))
        names = (node for each in arguments for node in each.walk()) if self.conditions else ()
        passed = dict.fromkeys([None, *(n.text for n in names if isinstance(n, nodes.Name))])
        inherited = [self.conditions[name] for name in passed if name in self.conditions]
        return [*inherited, *map(self.bind_condition, written_here)]

    def _summary(self, call: nodes.Call) -> Expr:
        name, function = call.name.text, SUMMARIES[call.name.text]
        condition, call = _all_of(self._filters(call.parts)), self._unfiltered(call)
        if name == "count" and not call.parts:
            call = replace(call, parts=(nodes.Number("1", span=call.span),))
        given = match_arguments(call, [*function.columns, *filter(None, [function.parameter])])
        parts = [self.bind(given[each]) for each in function.columns]
        sources = [given[each] for each in function.columns]
        if name in METRICS:
            parts = scores.scored(METRICS[name], parts, sources, View(self.dataset), self.remarks)
        kind = kinds.summarised(name, parts, sources)
        parameter = self._probability(given[function.parameter]) if function.parameter else None
        parts += [condition] if condition else []
        return tree.Summary(name, bool(condition), parameter, kind=kind, parts=tuple(parts))

    def _probability(self, node: Node) -> float:
        if not 0 <= (value := number(self._as_number(node), "a quantile's probability")) <= 1:
            message = f"a quantile's probability must be from 0 to 1, not {value:g}"
            raise EvalspecError(message, node.span, "for the upper quartile, write 0.75")
        return value

    def _statistic(self, call: nodes.Call, definition: Definition) -> Expr:
        limits.NESTING.check(self.depth + 1, call.span, or_more=True)
        limits.NODES.check(definition.size, call.span, or_more=True)
        parameters = [each.text for each in definition.statement.parameters]
        given = match_arguments(call, parameters)
        # A `where` filters its own argument, but one that only closes the call filters them all.
        filtered = [part for part in call.parts if isinstance(part, nodes.Filtered)]
        closing = filtered if filtered == list(call.parts[-1:]) else []
        filters = {name: self._filters([node]) for name, node in given.items()}
        conditions = {
            name: condition
            for name, conditions in [*filters.items(), (None, self._filters(closing))]
            if (condition := _all_of(conditions))
        }
        given = match_arguments(self._unfiltered(call), parameters)
        arguments = {name: self.bind(node) for name, node in given.items()}
        # Each is bound once, however often the definitions that use it are used.
        key = id(definition), *((n, e.key) for n, e in (*arguments.items(), *conditions.items()))
        if key not in self._calls:
            inner = replace(self, statistics=definition.above, streams=None, depth=self.depth + 1)
            inner = replace(inner, arguments=arguments, conditions=conditions)
            self._calls[key] = inner.bind(definition.statement.parts[0])
        if self._calls[key].by_row:
            message = f"statistic `{call.name.text}` gives a value for each row, not one value"
            hint = "put each of its columns inside a summary, such as `mean(x)`"
            raise EvalspecError(message, definition.statement.span, hint)
        return self._calls[key]

    def _draw(self, call: nodes.Call) -> Expr:
        name = call.name.text
        if self.streams is None:
            message = f"`{name}` draws at random, which only `let` may do"
            hint = f"make a column first: `let noise = {written(call)}`"
            raise EvalspecError(message, call.span, hint)
        parameters = DISTRIBUTIONS[name].parameters
        given = match_arguments(call, parameters)
        parts = tuple(
            kinds.require(self.bind(given[each]), "number", given[each], f"`{name}`")
            for each in parameters
        )
        return tree.Draw(name, next(self.streams), parts=parts)


def _all_of(conditions: Sequence[Expr]) -> Expr | None:
    parts = tuple({each.key: each for each in conditions}.values())
    if len(parts) < 2:
        return parts[0] if parts else None
    return tree.Operation(("and",) * (len(parts) - 1), kind="boolean", parts=parts)


def fills_by_mean(given: Mapping[str, Node]) -> bool:
    """From the arguments of an `impute`."""
    return "by" in given and choice(given["by"], ("regression", "mean"), "way to impute") == "mean"


def imputed(value: Expr, is_category: bool, by_mean: bool) -> Expr:
    if isinstance(value, tree.Apply) and value.function == "impute":
        return value
    name, regresses = "mode" if is_category else "mean", not (is_category or by_mean)
    fill = tree.Summary(name, imputes=True, regresses=regresses, kind=value.kind, parts=(value,))
    return tree.Apply("impute", kind=value.kind, parts=(value, fill))
