"""The verdict and the table of `fit`."""

from collections.abc import Iterator
from dataclasses import replace

from evalspec.presentation import estimates
from evalspec.presentation.blocks import Row, Sentence, TableBlock, number_column
from evalspec.presentation.numbers import known, level, number, p_value, percent, to_place
from evalspec.presentation.prose import from_backticks, name, sentence
from evalspec.presentation.wording import event, kept_terms, rows_used, shown
from evalspec.statements.fit.result import Coefficient, FitResult

# A label, and the last place shown; None for three digits.
_STATISTICS = {
    "r2": ("R²", -3),
    "adj_r2": ("adjusted R²", -3),
    "marginal_r2": ("marginal R²", -3),
    "conditional_r2": ("conditional R²", -3),
    "icc": ("intraclass correlation", -3),
    "sigma": ("residual sd", None),
    "deviance": ("deviance", -1),
    "dispersion": ("dispersion", None),
    "theta": ("θ", None),
    "events": ("events", 0),
    "concordance": ("concordance", -3),
    "pinball": ("pinball loss", None),
    "penalty": ("penalty", None),
    "log_likelihood": ("log-likelihood", -1),
    "aic": ("AIC", -1),
    "bic": ("BIC", -1),
}


def is_perfect(result: FitResult) -> bool:
    r2 = result.statistics.get("r2")
    has_errors = any(each.se for each in estimates.without_noise(result.coefficients))
    return known(r2) and r2 > 1 - 1e-15 and not has_errors


def without_rounding_error(result: FitResult) -> FitResult:
    """The result with zero for what is only rounding error."""
    if not is_perfect(result):
        return result
    certain = [Coefficient(each.name, each.estimate, se=0.0) for each in result.coefficients]
    coefficients = estimates.without_noise(certain)
    zeroed = dict.fromkeys(result.statistics.keys() & {"sigma", "deviance", "dispersion"}, 0.0)
    return replace(result, coefficients=coefficients, statistics=result.statistics | zeroed)


def verdict(result: FitResult) -> Iterator[Sentence]:
    yield _overall(result)
    if result.selected is not None:
        procedure = from_backticks(result.procedure or "the procedure")
        yield Sentence("selected", sentence(f"{procedure} keeps {kept_terms(result.selected)}"))
    judged = [
        each for each in estimates.slopes(result.without_cut_points) if estimates.has_interval(each)
    ]
    if len(judged) > estimates.MOST_SPELLED_OUT:
        yield from estimates.clear_of_zero(judged, result.level)
    else:
        for each in judged:
            value = estimates.figure_of(each, each.estimate)
            interval = f"{level(result.level)} interval {estimates.interval_of(each)}"
            text = f"The coefficient of {name(each.name)} is {value} ({interval})."
            yield Sentence("coefficient", text)
    if not result.coefficients:
        advice = f"To see how well it predicts, write {name('compare')} in place of {name('fit')}."
        yield Sentence("no-coefficients", advice)
    yield from event(result.outcome)


def _overall(result: FitResult) -> Sentence:
    model = f"The {from_backticks(result.outcome.description)}"
    response, statistics = name(result.outcome.response), result.statistics
    if is_perfect(result):
        return Sentence("perfect-fit", f"{model} fits {response} exactly.")
    for key, spread in (("r2", "variance"), ("deviance_explained", "deviance")):
        if known(share := statistics.get(key)):
            if share < -0.0005:  # As one with no intercept may.
                return Sentence("fit", f"{model} fits {response} worse than its mean does.")
            explained = percent(share, 1) if share < 0.9995 else "over 99.9%"
            text = f"{model} explains {explained} of the {spread} of {response} in the rows fitted"
            if known(sigma := statistics.get("sigma")):
                text += f", with a residual standard deviation of {number(sigma)}"
            return Sentence("fit", f"{text}.")
    if not result.coefficients and "events" not in statistics:
        return Sentence("fit", f"{model} of {response} has no coefficients to report.")
    text = f"{model} of {response} was fitted to {rows_used(result)}"
    if known(events := statistics.get("events")):
        text += f", of which {events:,.0f} end in the event"
    return Sentence("fit", f"{text}.")


def tables(result: FitResult) -> Iterator[TableBlock]:
    if result.coefficients:
        yield _coefficient_table(result)
    elif figures := _fit_statistics(result):
        rows, column = list(map(Row, figures)), number_column("value", list(figures.values()))
        yield TableBlock(f"Fit to {rows_used(result)}", "Statistic", rows, [column])


def _coefficient_table(result: FitResult) -> TableBlock:
    kept = estimates.strongest(result.coefficients, estimates.MOST_ROWS)
    if len(kept) < len(result.coefficients):
        kept = [each for each in kept if each.estimate]
    columns = list(estimates.estimate_columns(kept, result.level))
    if any(known(each.p) for each in kept):
        columns.append(number_column("p", [p_value(each.p) for each in kept]))
    rows = [Row(name(each.name)) for each in kept]
    caption = f"Coefficients from {rows_used(result)}"
    return TableBlock(caption, "Term", rows, columns, list(_footnotes(result, len(kept))))


def _fit_statistics(result: FitResult) -> dict[str, str]:
    return {
        label: number(value)
        if place is None or 0 < abs(value) < 10**place
        else to_place(value, place)
        for key, (label, place) in _STATISTICS.items()
        if known(value := result.statistics.get(key))
    }


def _footnotes(result: FitResult, count: int) -> Iterator[str]:
    if result.outcome.scale:
        yield from_backticks(result.outcome.scale)
    if figures := [f"{label} {text}" for label, text in _fit_statistics(result).items()]:
        yield f"Fit: {'; '.join(figures)}."
    if result.errors:
        yield f"se: {from_backticks(result.errors)}."
    if count < len(result.coefficients):
        yield shown(count, len(result.coefficients), "coefficients", "furthest from zero")
