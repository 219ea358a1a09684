"""The record of `forecast`, its JSON, and the values that a claim can name."""

from evalspec.presentation.parts import JsonObject, fields_of
from evalspec.results.subgroups import Headline, Quantity
from evalspec.statements.forecast.parts import parts_of
from evalspec.statements.forecast.plan import FORECAST_OPTIONS, ForecastPlan, plan_forecast
from evalspec.statements.forecast.result import ForecastResult
from evalspec.statements.forecast.run import run_forecast
from evalspec.statements.kind import StatementKind
from evalspec.statements.values import Scalar, pick
from evalspec.syntax import nodes


def _json_keys(result: ForecastResult) -> JsonObject:
    forecasts, times = result.forecasts, result.forecasts.times

    def prediction(row: int) -> JsonObject:
        assert result.timing is not None
        time = result.timing.plain(times.values[row])
        place = {
            "time": time,
            "horizon": forecasts.ahead[row],
            "series": forecasts.series[row] or None,
        }
        return place | forecasts.values.json_of(row)

    return {
        **fields_of(result, "formula", "horizon", "level"),
        **fields_of(result.outcome, "response", "family", "classes"),
        "intervals": forecasts.source,
        "predictions": [prediction(row) for row in range(len(forecasts.series))],
    }


def _value_of(call: nodes.Call, plan: ForecastPlan, result: ForecastResult) -> Scalar:
    """`estimate(12)` is so many steps ahead; `estimate("north, 2025-12")` names a line."""
    forecasts = result.forecasts
    by_steps = bool(call.parts) and isinstance(call.parts[0], nodes.Number)

    def label(row: int) -> str:
        series = f"{forecasts.series[row]}, " * (len(forecasts.series) > result.horizon)
        return series + (str(forecasts.ahead[row]) if by_steps else result.label(row))

    row = pick(call, call.parts, range(len(forecasts.series)), label, "forecast")
    return forecasts.values.new.at(row)[call.name.text]


def _headline(result: ForecastResult) -> Headline:
    """The first forecast and the last, of each series."""
    forecasts = result.forecasts
    lines = [
        Quantity(f"{series}, " * bool(series) + result.label(row), estimate, None, lower, upper)
        for row, series in enumerate(forecasts.series)
        if forecasts.ahead[row] in (1, result.horizon)
        for estimate, lower, upper in [forecasts.values.new.at(row).values()]
    ]
    return Headline("time", {"forecast": lines}, result.level)


FORECAST = StatementKind(
    word="forecast",
    clauses=("using", "with"),
    options=FORECAST_OPTIONS,
    plan=plan_forecast,
    run=run_forecast,
    parts_of=parts_of,
    json_keys=_json_keys,
    value_names=("estimate", "lower", "upper"),
    value_of=_value_of,
    uses_model=True,
    headline=_headline,
)
