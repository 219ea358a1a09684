"""The verdict of a `fit`: how well the model does, and what its terms do."""

from collections.abc import Iterator, Sequence

from evalspec.presentation import estimates
from evalspec.presentation.blocks import Sentence
from evalspec.presentation.numbers import exact, known, level, number, p_clause, percent
from evalspec.presentation.prose import from_backticks, name, names, sentence
from evalspec.presentation.wording import event, how_many, kept_terms, rows_used
from evalspec.statements.fit.blocks import is_perfect, ratio_texts
from evalspec.statements.fit.result import FitResult, FittedTerm


def verdict(result: FitResult) -> Iterator[Sentence]:
    yield overall(result)
    if result.selected is not None:
        procedure = from_backticks(result.procedure or "the procedure")
        yield Sentence("selected", sentence(f"{procedure} keeps {kept_terms(result.selected)}"))
    tested = [each for each in result.fitted_terms if each.test.p is not None]
    if len(tested) > estimates.MOST_SPELLED_OUT:
        yield _how_many_matter(tested, result.level)
        strongest = min(tested, key=lambda each: (each.test.p, -(each.test.statistic or 0)))
        is_worth_it = matters(strongest.test.p, result.level) and _has_one_figure(strongest)
        tested = [strongest] * is_worth_it
    for each in tested:
        yield _size(each, result) if _has_one_figure(each) else _evidence(each, result.level)
    if not result.coefficients:
        advice = f"To see how well it predicts, write {name('compare')} in place of {name('fit')}."
        yield Sentence("no-coefficients", advice)
    yield from event(result.outcome)


def matters(p: float | None, share: float) -> bool:
    return p is not None and p < 1 - share


def _has_one_figure(term: FittedTerm) -> bool:
    return term.form in ("number", "category") and len(term.columns) == 1 and not term.is_margin


def _how_many_matter(terms: Sequence[FittedTerm], share: float) -> Sentence:
    ranked = sorted(terms, key=lambda each: (each.test.p, -(each.test.statistic or 0)))
    clear = [each.name for each in ranked if matters(each.test.p, share)]
    bar = f"(p < {exact(1 - share)})"
    if len(clear) == len(terms):
        return Sentence("coefficients", f"All {len(terms):,} terms matter beyond noise {bar}.")
    verb = "matter" if len(clear) > 1 else "matters"
    text = f"Of {len(terms):,} terms, {how_many(len(clear))} {verb} beyond noise {bar}"
    return Sentence("coefficients", f"{text}: {names(clear, most=5)}." if clear else f"{text}.")


def _evidence(term: FittedTerm, share: float) -> Sentence:
    assert term.test.p is not None
    subject = name(term.name)
    if term.is_margin:
        subject += ", its interactions aside,"
    elif term.test.df > 1:
        subject += ", taken whole,"
    finding = "matters beyond noise" if matters(term.test.p, share) else "shows no clear effect"
    return Sentence("term", f"{subject} {finding} ({p_clause(term.test.p)}).")


def _size(term: FittedTerm, result: FitResult) -> Sentence:
    each = next(each for each in result.coefficients if each.name == term.columns[0])
    outcome = result.outcome
    interval = f"{level(result.level)} interval"
    value = f"{estimates.figure_of(each, each.estimate)} ({interval} {estimates.interval_of(each)})"
    is_of_zeros = term.name.startswith("zero: ")
    own = name(each.name.removeprefix("zero: "))
    change = (
        f"One more unit of {own}" if term.form == "number" else f"{own}, against its reference,"
    )
    if outcome.ratio and known(each.ratio_upper):
        ratio, lower, upper = ratio_texts(each)
        what = "the odds of an extra zero" if is_of_zeros else outcome.ratio.of
        text = f"{change} goes with {ratio} times {what} ({interval} {lower} to {upper})."
    elif outcome.scale:
        text = f"The coefficient of {name(each.name)} is {value}."
    else:
        text = f"{change} goes with a change in {name(outcome.response)} of {value}."
    return Sentence("coefficient", text)


def overall(result: FitResult) -> Sentence:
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
