"""The report of a `fit` of several models: one table with a column for each, and nested tests."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from evalspec.errors import counted, listed
from evalspec.presentation import estimates
from evalspec.presentation.blocks import (
    Cell,
    Figure,
    Row,
    Sentence,
    TableBlock,
    TableColumn,
    number_column,
)
from evalspec.presentation.glossary import meanings
from evalspec.presentation.numbers import MISSING, known, level, number, p_clause
from evalspec.presentation.parts import Parts
from evalspec.presentation.prose import from_backticks, name, names, sentence
from evalspec.presentation.wording import event, rows_used, shown, structure
from evalspec.results.exhibits import Listing
from evalspec.results.subgroups import Headline, Quantity
from evalspec.statements.fit import blocks
from evalspec.statements.fit.curves import curve_figures
from evalspec.statements.fit.result import Coefficient, FitResult, SeveralFits
from evalspec.statements.fit.verdict import matters

_LONGEST_HEADING = 20  # Characters. Longer labels give way to numbers, which a footnote explains.
_OF_LIKELIHOOD = ("log-likelihood", "AIC", "BIC")
_METHODS = {
    "Wald": "Wald tests, with the larger model's standard errors",
    "F": "F tests",
    "likelihood ratio": "likelihood ratio tests, which take the model as true",
    "boundary likelihood ratio": "likelihood ratio tests that allow for a variance's boundary at "
    "zero, and take the model as true",
}


def parts_of(result: SeveralFits) -> Parts:
    models = {label: blocks.without_rounding_error(e) for label, e in result.models.items()}
    responses = dict.fromkeys(each.outcome.response for each in models.values())
    return Parts(
        heading=f"Fits of {names(responses)}",
        verdict=_verdict(result),
        tables=_tables(result, models),
        figures=chain(_figures(result, models), _curves(result)),
        methods=_methods(result),
        glossary=meanings(
            e for e in ("aic", "bic") if e in result.last.statistics and result.likelihoods_compare
        ),
    )


def headline(result: FitResult | SeveralFits) -> Headline:
    models = {"": result} if isinstance(result, FitResult) else result.models
    lines = [
        Quantity(
            each.name + f" in {label}" * bool(label), each.estimate, each.se, each.lower, each.upper
        )
        for label, model in models.items()
        for each in model.coefficients
    ]
    return Headline("name", {"estimate": lines}, next(iter(models.values())).level)


def _verdict(result: SeveralFits) -> Iterator[Sentence]:
    steps = {label: each for label, each in result.nested_tests.items() if each.test.p is not None}
    clear = [label for label, each in steps.items() if matters(each.test.p, result.last.level)]
    if len(steps) > estimates.MOST_SPELLED_OUT:
        text = f"Of {len(steps)} tests against an earlier model, "
        text += "these find" if clear else "none finds"
        text += " a difference beyond noise"
        yield Sentence("nested", f"{text}: {names(clear)}." if clear else f"{text}.")
    else:
        for label, each in steps.items():
            assert each.test.p is not None
            amount = "more than noise" if label in clear else "nothing clear"
            finding = f"loses {amount} from" if each.is_smaller else f"adds {amount} to"
            text = f"{name(label)} {finding} {name(each.against)} ({p_clause(each.test.p)})."
            yield Sentence("nested", text)
    if not result.nested_tests:
        text = f"The {len(result.models)} models stand side by side, with no test between them, "
        text += "since none is plainly nested in its neighbour."
        advice = f"To see which predicts best, write {name('compare')} in place of {name('fit')}."
        yield Sentence("not-nested", f"{text} {advice}")
    elif not steps:
        yield Sentence("nested", "The standard errors allow no test of what the larger models add.")
    yield from event(result.outcome)


def _headings(result: SeveralFits) -> dict[str, str]:
    if max(map(len, result.models)) <= _LONGEST_HEADING:
        return {label: name(label) for label in result.models}
    return {label: f"({count})" for count, label in enumerate(result.models, start=1)}


def _tables(result: SeveralFits, models: Mapping[str, FitResult]) -> Iterator[TableBlock]:
    yield _coefficient_table(result, models)
    yield from _ratio_table(result, models)
    yield from _nested_table(result)


def _coefficient_table(result: SeveralFits, models: Mapping[str, FitResult]) -> TableBlock:
    every = list(dict.fromkeys(e.name for model in models.values() for e in model.coefficients))
    kept = _names_shown(models, every)
    statistics = {label: _statistics(each) for label, each in models.items()}
    figures = list(dict.fromkeys(key for each in statistics.values() for key in each))
    usual = [label for label, _ in blocks.STATISTICS.values()]
    figures.sort(key=lambda label: usual.index(label) if label in usual else -1)
    figures = [e for e in figures if result.likelihoods_compare or e not in _OF_LIKELIHOOD]
    columns = []
    for label, heading in _headings(result).items():
        own = {each.name: each for each in models[label].coefficients}
        found = [own.get(each) for each in kept]
        texts = [estimates.figure_of(e, e.estimate) if e else "" for e in found]
        texts += [statistics[label].get(each, "") for each in figures]
        columns.append(number_column("estimate", texts, heading))
        if any(each and known(each.se) for each in found):
            texts = [estimates.figure_of(e, e.se) if e else "" for e in found] + [""] * len(figures)
            columns.append(number_column("se", texts, heading, minor=True))
    footnotes = list(_footnotes(result))
    if len(kept) < len(every):
        footnotes.append(shown(len(kept), len(every), "coefficients", "furthest from zero"))
    rows = [*(Row(name(each)) for each in kept), *map(Row, figures)]
    return TableBlock(f"Coefficients from {rows_used(result)}", "Term", rows, columns, footnotes)


def _ratio_table(result: SeveralFits, models: Mapping[str, FitResult]) -> Iterator[TableBlock]:
    kinds = {label: each.outcome.ratio.name for label, each in models.items() if each.outcome.ratio}
    meant = {label: {e.name: e for e in blocks.readable(models[label])} for label in kinds}
    kept = _names_shown(models, list(dict.fromkeys(chain(*meant.values()))))
    if not kept:
        return
    headings, columns = _headings(result), []
    for label, own in meant.items():
        if own:
            columns += blocks.ratio_columns([own.get(each) for each in kept], headings[label])
    what = listed([f"{each}s" for each in dict.fromkeys(kinds.values())]).capitalize()
    caption, rows = (
        f"{what}, with {level(result.last.level)} intervals",
        [Row(name(e)) for e in kept],
    )
    yield TableBlock(caption, "Term", rows, columns, list(_key(result)))


def _names_shown(models: Mapping[str, FitResult], every: Sequence[str]) -> list[str]:
    """An ordinal model's cut points stay last, whichever model first has a slope."""
    pooled = [each for model in models.values() for each in model.coefficients]
    kept = estimates.strongest_names(pooled, estimates.MOST_ROWS)
    cut_points = {name for each in models.values() for name in each.outcome.cut_points}
    return sorted((each for each in every if each in kept), key=cut_points.__contains__)


def _statistics(model: FitResult) -> dict[str, str]:
    """A random effect's standard deviation is what tells one mixed model from the next."""
    listings = (each for each in model.exhibits if isinstance(each, Listing))
    random = {
        f"sd of {name(str(row['term']))} by {name(str(row['group']))}": number(sd)
        for listing in listings
        if listing.key == "random"
        for row in listing.rows
        if isinstance(sd := row["sd"], float)
    }
    return random | blocks.fit_statistics(model)


def _key(result: SeveralFits) -> Iterator[str]:
    headings = _headings(result)
    if keys := [f"{own} {name(label)}" for label, own in headings.items() if own != name(label)]:
        yield f"{'; '.join(keys)}."


def _footnotes(result: SeveralFits) -> Iterator[str]:
    headings = _headings(result)
    yield from _key(result)
    scales = {label: each.outcome.scale for label, each in result.models.items()}
    errors = {label: each.errors and f"se: {each.errors}." for label, each in result.models.items()}
    for texts in (scales, errors):
        for text in filter(None, dict.fromkeys(texts.values())):
            own = [headings[label] for label in texts if texts[label] == text]
            yield (f"For {listed(own)}: " if len(own) < len(texts) else "") + from_backticks(text)
    if not result.likelihoods_compare:
        yield "AIC and its kin are left out, since these models' likelihoods do not compare."
    if any(
        each.estimate is None for model in result.models.values() for each in model.coefficients
    ):
        yield f"{MISSING}: it cannot be estimated. A blank: the model lacks the term."


def _nested_table(result: SeveralFits) -> Iterator[TableBlock]:
    if not result.nested_tests:
        return
    tests = [each.test for each in result.nested_tests.values()]
    is_hotelling = any(
        result.models[each.against if each.is_smaller else label].is_hotelling
        for label, each in result.nested_tests.items()
        if each.method == "Wald" and each.test.df > 1
    )
    footnotes = [sentence(_nested_methods(result)), *blocks.joint_footnotes(tests, is_hotelling)]
    rows, columns = [Row(name(label)) for label in result.nested_tests], blocks.joint_columns(tests)
    caption = "What each model adds to the one before it"
    if any(each.is_smaller for each in result.nested_tests.values()):
        caption, others = (
            "Tests of nested models",
            [e.against for e in result.nested_tests.values()],
        )
        columns.insert(0, TableColumn("against", [Cell(name(e)) for e in others], role="text"))
    yield TableBlock(caption, "Model", rows, columns, footnotes)


def _nested_methods(result: SeveralFits) -> str:
    used: dict[str, list[str]] = {}
    for label, each in result.nested_tests.items():
        used.setdefault(_METHODS[each.method], []).append(label)
    if len(used) == 1:
        return next(iter(used))
    return "; ".join(f"for {names(labels)}, {method}" for method, labels in used.items())


def _figures(result: SeveralFits, models: Mapping[str, FitResult]) -> Iterator[Figure]:
    """Coefficients share an axis only where they are on one scale."""
    if len({(each.outcome.response, each.outcome.scale) for each in models.values()}) > 1:
        return
    series: dict[str, Sequence[Coefficient]] = {k: blocks.readable(e) for k, e in models.items()}
    spans = {key: span for each in models.values() for key, span in blocks.spans(each).items()}
    yield from estimates.coefficients_figure(series, result.last.level, spans)


def _curves(result: SeveralFits) -> Iterator[Figure]:
    label = list(result.models)[-1]
    for figure in curve_figures(result.last):
        yield replace(figure, caption=f"{figure.caption} The model is {name(label)}.")


def _methods(result: SeveralFits) -> Iterator[str]:
    models = result.models.values()
    kinds = listed(list(dict.fromkeys(from_backticks(e.outcome.description) for e in models)))
    yield (
        f"We fitted {counted(len(models), 'model')} by {kinds}, all to {rows_used(result)}: "
        f"{names(dict.fromkeys(each.formula for each in models), most=len(models))}."
    )
    yield from structure(result)
    if errors := list(dict.fromkeys(from_backticks(each.errors) for each in models if each.errors)):
        yield f"We report {listed(errors)}."
    if result.nested_tests:
        yield f"We tested nested models against each other: {_nested_methods(result)}."
