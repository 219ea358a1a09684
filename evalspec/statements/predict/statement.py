"""The record of `predict`, its JSON, and the values that a claim can name."""

from evalspec.presentation.parts import JsonObject
from evalspec.results.subgroups import Headline, Quantity
from evalspec.statements.kind import StatementKind
from evalspec.statements.marginal.question import QUESTION_OPTIONS
from evalspec.statements.predict.parts import parts_of
from evalspec.statements.predict.plan import PredictPlan, plan_predict
from evalspec.statements.predict.result import PredictResult
from evalspec.statements.predict.run import run_predict
from evalspec.statements.values import Scalar, pick
from evalspec.syntax import nodes

_MOST_LINES = 12  # Of written values, beside those of other subgroups.


def _json_keys(result: PredictResult) -> JsonObject:
    classes = result.classes.tolist() if result.chances else []

    def prediction(row: int) -> JsonObject:
        found: JsonObject = {"row": result.positions[row] + 1}
        if result.source is None:
            given = result.columns.items()
            found["values"] = {name: each.plain(each.values[row]) for name, each in given}
        if classes:
            chances = {name: each[row] for name, each in result.chances.items()}
            found |= {"class": classes[row], "chances": chances}
        return found | result.values.json_of(row)

    predictions = [prediction(row) for row in range(len(result.positions))]
    return result.shared_keys | {
        "using": result.source,
        "intervals": result.scatter,
        "predictions": predictions,
    }


def _value_of(call: nodes.Call, plan: PredictPlan, result: PredictResult) -> Scalar:
    """`estimate(2)` is of the row that the report numbers 2."""
    rows = range(len(result.positions))
    row = pick(call, call.parts, rows, lambda each: str(result.positions[each] + 1), "prediction")
    return result.values.json_of(row)[call.name.text]


def _headline(result: PredictResult) -> Headline:
    """Written values are the same in every subgroup. A table's rows are not, and are averaged."""
    values = result.values.new if result.scatter else result.values.mean
    if result.source is not None:
        known = values.estimate[values.estimate == values.estimate]
        lines = [Quantity("mean prediction", float(known.mean()) if len(known) else None)]
    else:
        lines = [
            Quantity(
                f"{result.outcome.response} at {result.label(row)}", estimate, None, lower, upper
            )
            for row in range(min(len(result.positions), _MOST_LINES))
            for estimate, lower, upper in [values.at(row).values()]
        ]
    return Headline("prediction", {"estimate": lines}, result.level)


PREDICT = StatementKind(
    word="predict",
    clauses=("using", "where", "with"),
    options=QUESTION_OPTIONS,
    plan=plan_predict,
    run=run_predict,
    parts_of=parts_of,
    json_keys=_json_keys,
    value_names=("estimate", "lower", "upper", "mean_lower", "mean_upper"),
    value_of=_value_of,
    uses_model=True,
    splits_model=True,
    headline=_headline,
)
