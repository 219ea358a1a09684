"""What a `bootstrap` is of: summaries of columns, or the findings of one model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from evalspec import limits
from evalspec.errors import EvalspecError, counted, listed, suggest
from evalspec.expressions import tree
from evalspec.expressions.evaluate import Values, evaluate
from evalspec.expressions.summaries import SUMMARIES
from evalspec.expressions.tree import Expr
from evalspec.learners.absorbed.many_levels import drawing_levels
from evalspec.learners.family import Offer
from evalspec.learners.learner import Learner
from evalspec.plan.binding import bind_candidates, check_cells, make_learner, only_entry
from evalspec.plan.candidates import Candidates, Entry
from evalspec.plan.memory import check_memory
from evalspec.plan.names.binder import Binder
from evalspec.plan.rows.catalog import Catalog
from evalspec.plan.rows.frame import ModelFrame, select_rows
from evalspec.plan.rows.setting import Setting
from evalspec.syntax import nodes
from evalspec.syntax.nodes import Node
from evalspec.syntax.unknown import UnknownWordError
from evalspec.syntax.writing import written

MODEL_STATISTICS = {
    "coef": "a model's coefficients",
    "r2": "R², or the share of deviance that a model explains",
    "selection": "the share of resamples in which a procedure picks each term",
}
_NEEDS: dict[str, Offer] = {"coef": "coefficients", "r2": "likelihood"}


@dataclass(frozen=True)
class OfColumns:
    frame: ModelFrame
    exprs: dict[str, Expr]  # By their names in the report.
    inputs: Values
    columns: tuple[str, ...]  # As written after `from`.

    @property
    def width(self) -> int:
        return len(self.exprs)

    @property
    def without_standard_error(self) -> str | None:
        """A statistic that has no formula for its standard error."""
        return next((f"`{name}`" for name, expr in self.exprs.items() if not _is_mean(expr)), None)

    def describe(self, setting: Setting) -> list[str]:
        dataset = setting.dataset
        return [
            f"{len(self.frame.rows):,} of {counted(len(dataset), 'row')} of {dataset.name}",
            f"{counted(self.width, 'statistic')}: {listed(list(self.exprs), most=6)}",
        ]


@dataclass(frozen=True)
class OfModel:
    candidates: Candidates
    entry: Entry
    learner: Learner  # It keeps the bases, knots and scales of all the rows.
    wanted: tuple[str, ...]  # Some of `MODEL_STATISTICS`.

    @property
    def frame(self) -> ModelFrame:
        return self.candidates.frame

    @property
    def width(self) -> int:
        """At most so many statistics."""
        coefficients = (self.entry.width + 1) * self.entry.response.target.width
        widths = {"coef": coefficients, "r2": 1, "selection": len(self.entry.recipe.side.terms)}
        return sum(widths[each] for each in self.wanted)

    @property
    def without_standard_error(self) -> str | None:
        return self.entry.recipe.procedure or ("`r2`" if "r2" in self.wanted else None)

    def describe(self, setting: Setting) -> list[str]:
        return [*self.candidates.describe(), f"its {listed(self.wanted)}"]


def _is_mean(expr: Expr) -> bool:
    is_plain = not any(part.learns for part in expr.parts)
    return isinstance(expr, tree.Summary) and expr.name == "mean" and is_plain


def bind_statistics(
    setting: Setting, catalog: Catalog, needed: Sequence[Expr]
) -> OfColumns | OfModel:
    """Rows must also be complete in the columns `needed`."""
    source = setting.statement.clause("from")
    if source and isinstance(source[0], nodes.Formula):
        return _of_model(setting, catalog, needed)
    return _of_columns(setting, needed)


def _of_model(setting: Setting, catalog: Catalog, needed: Sequence[Expr]) -> OfModel:
    statement = setting.statement
    for node in statement.parts:
        if written(node) not in MODEL_STATISTICS:
            message = f"`{written(node)}` is not a statistic of a formula"
            raise EvalspecError(message, node.span, suggest(written(node), MODEL_STATISTICS))
    wanted = {written(node): node for node in statement.parts}
    candidates = bind_candidates(
        statement.clause("from"), setting, catalog, needed, may_absorb=True
    )
    entry = only_entry(candidates, "bootstrap")
    hint = "`fit` gives the model's own standard errors, and `forecast` its intervals"
    candidates.refuse_series("`bootstrap`", statement.span, hint)
    if "selection" in wanted and not entry.recipe.procedure:
        message = "`selection` needs a procedure that picks terms, and this formula has none"
        hint = "put the terms inside one, as in `stepwise(…)` or `lasso(…)`"
        raise EvalspecError(message, wanted["selection"].span, hint)
    for name, offer in _NEEDS.items():
        if name in wanted and offer not in entry.offers:
            message = (
                f"`{name}` needs a model's {offer}, and a {entry.outcome.description} has none"
            )
            raise EvalspecError(message, wanted[name].span, "score it with `compare … by cv`")
    if "coef" in wanted and not (entry.recipe.side.terms or entry.recipe.side.intercept):
        raise EvalspecError("this model has no coefficients", wanted["coef"].span, "add a term")
    plain = make_learner(entry, candidates)
    # Studentized intervals need each resample's standard errors, and so the columns.
    is_studentized = "ci" in setting.options and written(setting.options["ci"]) == "studentized"
    if is_studentized or (learner := drawing_levels(plain)) is plain:
        check_cells(entry, candidates, None if is_studentized else plain)
        check_memory(plain, entry, candidates, copies=3 * ("coef" in wanted))
        return OfModel(
            candidates, entry, make_learner(entry, candidates, frozen=True), tuple(wanted)
        )
    check_memory(learner, entry, candidates)
    learner = drawing_levels(make_learner(entry, candidates, frozen=True))
    return OfModel(candidates, entry, learner, tuple(wanted))


def _of_columns(setting: Setting, needed: Sequence[Expr]) -> OfColumns:
    statement, binder = setting.statement, setting.binder
    calls = dict(_calls(statement, binder))
    if family := statement.clause("as"):
        hint = "remove it, or write `bootstrap coef from y ~ x`"
        raise EvalspecError(
            "`as` names a formula's family, and there is none", family[0].span, hint
        )
    if weights := setting.structure.weights:
        message = f"a bootstrap of columns cannot use `weights = {weights.label}`"
        hint = "write them into the statistic, as in `sum(w * x) / sum(w)`, and do not declare them"
        raise EvalspecError(message, statement.span, hint)
    exprs = {name: _statistic(node, binder) for name, node in calls.items()}
    limits.NODES.check(sum(expr.size for expr in exprs.values()), statement.span)
    summaries = tree.summaries_in(exprs.values())
    limits.CELLS.check(len(summaries) * len(setting.dataset), statement.span)
    wanted = [*(value for each in summaries for value in _needed_by(each)), *needed]
    frame = select_rows(setting.view, setting.kept, wanted, statement.span)
    inputs = frame.inputs(exprs.values())
    for name, expr in exprs.items():
        _check_rows(expr, calls[name], frame, inputs, binder)
    return OfColumns(frame, exprs, inputs, tuple(map(written, statement.clause("from"))))


def _needed_by(summary: tree.Summary) -> list[Expr]:
    """What a row must have to be used. A value that the summary would not look at may be absent."""
    arguments = [] if summary.imputes or summary.name == "count" else list(summary.arguments)
    if not summary.filtered:
        return arguments
    condition, zero = summary.parts[-1], tree.Constant(0.0)
    if condition.learns:
        return [condition, *arguments]
    return [condition, *(tree.Apply("ifelse", parts=(condition, x, zero)) for x in arguments)]


def _calls(statement: nodes.Statement, binder: Binder) -> Iterator[tuple[str, Node]]:
    """Each statistic with its name. A bare name is applied to the columns after `from`."""
    columns = [column for node in statement.clause("from") for column in _columns(node, binder)]
    if columns and not any(isinstance(node, nodes.Name) for node in statement.parts):
        hint = "write the columns in one place: `mean from x`, or `quantile(x, 0.9)`"
        raise EvalspecError("no statistic takes the columns after `from`", columns[0].span, hint)
    for node in statement.parts:
        if not isinstance(node, nodes.Name):
            yield written(node), node
            continue
        parameters = _parameters(node, binder)
        if len(columns) == len(parameters):
            span = node.span.to(columns[-1].span) if columns else node.span
            yield node.text, nodes.Call(node, parts=tuple(columns), span=span)
        elif len(parameters) == 1 and columns:
            calls = (nodes.Call(node, parts=(each,), span=each.span) for each in columns)
            yield from ((written(call), call) for call in calls)
        else:
            message = f"`{node.text}` takes {counted(len(parameters), 'argument')}, and "
            message += f"`from` gives {len(columns)}" if columns else "there is no `from`"
            hint = f"write `bootstrap {node.text}({', '.join(parameters)})`"
            raise EvalspecError(message, node.span, hint)


def _columns(node: Node, binder: Binder) -> list[Node]:
    if not isinstance(node, nodes.NameRange):
        return [node]
    return [nodes.Name(name, span=node.span) for name in binder.columns_between(node)]


def _parameters(name: nodes.Name, binder: Binder) -> list[str]:
    if name.text in binder.statistics:
        return [each.text for each in binder.statistics[name.text].statement.parameters]
    if function := SUMMARIES.get(name.text):
        return [*function.columns, *filter(None, [function.parameter])]
    if name.text in MODEL_STATISTICS:
        hint = f"write `bootstrap {name.text} from y ~ x`"
        raise EvalspecError(f"`{name.text}` needs a formula", name.span, hint)
    if name.text not in binder.dataset.names:
        raise UnknownWordError(
            name, "statistic", [*binder.statistics, *SUMMARIES, *MODEL_STATISTICS]
        )
    hint = f"say what to compute from that column, as in `bootstrap mean from {written(name)}`"
    raise EvalspecError(f"unknown statistic `{name.text}`", name.span, hint)


def _statistic(node: Node, binder: Binder) -> Expr:
    expr, text = binder.bind(node), written(node)
    if expr.by_row:
        message = f"`{text}` gives a value for each row, and a statistic is one value"
        raise EvalspecError(message, node.span, "put each column inside a summary, as in `mean(x)`")
    if not expr.learns:
        message = f"`{text}` is the same in every resample"
        raise EvalspecError(message, node.span, "use a summary of a column, such as `mean(x)`")
    if expr.kind in ("text", "date"):
        hint = "a difference of two dates is a number of days" if expr.kind == "date" else None
        raise EvalspecError(f"`{text}` is not a number", node.span, hint)
    return expr


def _check_rows(expr: Expr, node: Node, frame: ModelFrame, inputs: Values, binder: Binder) -> None:
    """Each plain summary must have rows, and finite values in them."""
    for summary in tree.summaries_in([expr]):
        if any(part.learns for part in summary.parts):
            continue
        parts = [evaluate(part, inputs).values for part in summary.parts]
        used = np.broadcast_to(parts[-1] > 0 if summary.filtered else True, len(frame.rows))
        if not used.any() and summary.name not in ("count", "sum"):
            message = f"no row passes the `where` in `{written(node)}`"
            absent = [each.message for each in binder.remarks.notes if each.code == "value-absent"]
            raise EvalspecError(message, node.span, absent[0] if absent else "loosen the condition")
        for part in parts:
            if (broken := used & np.isinf(part)).any():
                place = frame.locate(int(broken.argmax()))
                message = f"`{written(node)}` needs a value that is not finite in {place}"
                raise EvalspecError(message, node.span, "leave such rows out with `where`")
