"""The tables of a `fit`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from evalspec.presentation import estimates
from evalspec.presentation.blocks import Row, TableBlock, TableColumn, number_column
from evalspec.presentation.numbers import (
    MISSING,
    exact,
    known,
    level,
    number,
    p_value,
    place_of,
    to_place,
)
from evalspec.presentation.prose import from_backticks, name
from evalspec.presentation.wording import rows_used, shown
from evalspec.statements.fit.result import RATIOS, Coefficient, FitResult, JointTest

# A label, and the last place shown; None for three digits.
STATISTICS = {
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
_WIDE_RATIO = 0.5  # With a larger error, the limits of a ratio differ too much to share a place.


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


def tables(result: FitResult) -> Iterator[TableBlock]:
    if result.coefficients:
        yield _coefficient_table(result)
        yield from _term_table(result)
    elif figures := fit_statistics(result):
        rows, column = list(map(Row, figures)), number_column("value", list(figures.values()))
        yield TableBlock(f"Fit to {rows_used(result)}", "Statistic", rows, [column])


def _coefficient_table(result: FitResult) -> TableBlock:
    kept = estimates.strongest(result.coefficients, estimates.MOST_ROWS)
    if len(kept) < len(result.coefficients):
        kept = [each for each in kept if each.estimate]
    columns = list(estimates.estimate_columns(kept, result.level))
    columns += _own_ratios(result, kept)
    if any(known(each.p) for each in kept):
        columns.append(number_column("p", [p_value(each.p) for each in kept]))
    rows = [Row(name(each.name)) for each in kept]
    caption = f"Coefficients from {rows_used(result)}"
    return TableBlock(caption, "Term", rows, columns, list(_footnotes(result, len(kept))))


def readable(result: FitResult) -> list[Coefficient]:
    """The coefficients that mean something alone: no intercept, cut point or basis column."""
    own = {name for each in result.fitted_terms if each.form != "curve" for name in each.columns}
    return [each for each in result.coefficients if each.name in own]


def spans(result: FitResult) -> dict[str, float]:
    """For each coefficient, a large change in its term."""
    return {column: each.span for each in result.fitted_terms for column in each.columns}


def ratio_texts(each: Coefficient) -> list[str]:
    """The ratio and its limits, to the digits that its error supports."""
    figures = [getattr(each, field) for field in RATIOS]
    if known(each.se) and known(each.ratio) and each.se < _WIDE_RATIO:
        return [to_place(one, place_of(each.ratio, each.ratio * each.se)) for one in figures]
    return [number(one, digits=3 if each.se is None else 2) for one in figures]


def ratio_columns(found: Sequence[Coefficient | None], group: str) -> list[TableColumn]:
    """The ratios, and their limits if any has them. None leaves a row blank."""
    rows = [ratio_texts(each) if each else [""] * 3 for each in found]
    has_limits = any(each and known(each.ratio_lower) for each in found)
    labels = ("ratio", "lower", "upper") if has_limits else ("ratio",)
    return [number_column(e, [row[at] for row in rows], group) for at, e in enumerate(labels)]


def _own_ratios(result: FitResult, kept: Sequence[Coefficient]) -> list[TableColumn]:
    meant = {each.name for each in readable(result)}
    found = [each if each.name in meant else None for each in kept]
    if not (ratio := result.outcome.ratio) or not any(found):
        return []
    columns = ratio_columns(found, f"{ratio.name}, {level(result.level)} interval")
    return columns if len(columns) > 1 else [replace(columns[0], label=ratio.name, group="")]


def _term_table(result: FitResult) -> Iterator[TableBlock]:
    """Only where it says more than the coefficients' own p-values."""
    terms = result.fitted_terms
    if not result.errors or not any(each.test.df > 1 or each.is_margin for each in terms):
        return
    strongest = sorted(terms, key=lambda each: 2 if each.test.p is None else each.test.p)
    names = {each.name for each in strongest[: estimates.MOST_ROWS]}
    kept = [each for each in terms if each.name in names]
    method = "Wald tests that all of a term's coefficients are zero"
    if any(each.is_margin for each in terms):
        method += ", leaving aside the interactions that hold it"
    footnotes = [f"{method}.", *joint_footnotes([e.test for e in kept], result.is_hotelling)]
    if len(kept) < len(terms):
        footnotes.append(shown(len(kept), len(terms), "terms", "with the least p"))
    rows, columns = [Row(name(e.name)) for e in kept], joint_columns([e.test for e in kept])
    yield TableBlock("Each term, tested whole", "Term", rows, columns, footnotes)


def joint_columns(tests: Sequence[JointTest]) -> list[TableColumn]:
    kinds = {"F" if each.df_residual else "χ²" for each in tests if each.p is not None}
    return [
        number_column(
            "df", [exact(each.df, 3) if each.df % 1 else f"{each.df:,.0f}" for each in tests]
        ),
        number_column(
            " or ".join(sorted(kinds)) or "F", [to_place(e.statistic, -2) for e in tests]
        ),
        number_column("p", [p_value(each.p) for each in tests]),
    ]


def joint_footnotes(tests: Sequence[JointTest], is_hotelling: bool) -> Iterator[str]:
    if is_hotelling and any(each.df > 1 and each.p is not None for each in tests):
        yield "With several df, p allows for the noise of robust errors (Hotelling's T²)."
    if any(each.p is None for each in tests):
        yield (
            f"{MISSING}: no test, since a coefficient has no standard error, or the coefficients "
            "are too many for the rows, the groups or a quick test."
        )


def fit_statistics(result: FitResult) -> dict[str, str]:
    return {
        label: number(value)
        if place is None or 0 < abs(value) < 10**place
        else to_place(value, place)
        for key, (label, place) in STATISTICS.items()
        if known(value := result.statistics.get(key))
    }


def _footnotes(result: FitResult, count: int) -> Iterator[str]:
    if result.outcome.scale:
        yield from_backticks(result.outcome.scale)
    if figures := [f"{label} {text}" for label, text in fit_statistics(result).items()]:
        yield f"Fit: {'; '.join(figures)}."
    if result.errors:
        yield f"se: {from_backticks(result.errors)}."
    if count < len(result.coefficients):
        yield shown(count, len(result.coefficients), "coefficients", "furthest from zero")
