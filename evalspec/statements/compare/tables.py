"""The tables of a comparison: its scores, and what its procedures chose."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from evalspec.errors import counted, listed
from evalspec.presentation.blocks import Cell, Row, TableBlock, TableColumn, number_column
from evalspec.presentation.labels import less_shared_terms
from evalspec.presentation.numbers import (
    MISSING,
    exact,
    known,
    percent,
    scientific,
    to_place,
    unit_of,
)
from evalspec.presentation.prose import name, written
from evalspec.presentation.wording import rows_used, shown
from evalspec.statements.compare.in_time import later_horizons
from evalspec.statements.compare.result import Candidate, CompareResult
from evalspec.statements.compare.scores import (
    column,
    criterion_words,
    metric_words,
    ranking,
    score_place,
    simplest_measure,
    typical_score,
)
from evalspec.statements.compare.sequence import steps_of

_WINNER = "★"
_SIMPLEST = "◇"
_IGNORES_SEARCH = "†"
_ALL_UP_TO = 40  # Candidates. More would not fit on a screen.
_UNRANKED_UP_TO = 10  # Among more, the best are hard to find in written order.
_BEST_FEW = 20  # Those that are listed where there are more.
_MOST_SELECTIONS = 6  # Each takes several lines, for its terms.
_MOST_TERMS = 20  # Beyond this, the count says more than the names.
_WORTH_DROPPING = 15  # Characters.
_LONGEST_LABEL = 600  # More than in a sentence, since here like labels must be told apart.


def tables(result: CompareResult) -> Iterator[TableBlock]:
    yield _scores(result)
    ranked = [result.candidates[position] for position in ranking(result, result.deciding)]
    if choosers := [each for each in ranked if each.selected is not None or known(each.penalty)]:
        yield _selections(choosers)


def _scores(result: CompareResult) -> TableBlock:
    positions = _positions(result)
    candidates = [result.candidates[position] for position in positions]
    labels, shared = _labels([each.label for each in candidates])
    rows = [_row(result, *each) for each in zip(positions, labels, strict=True)]
    sizes = [_size(each.parameters) for each in candidates]
    columns = [] if result.is_given else [number_column("k", sizes, minor=True)]
    for measure in range(len(result.measures)):
        own = list(_measure_columns(result, measure, positions))
        if horizon := later_horizons(result).get(measure):
            own = [replace(own[0], label=str(horizon), group=f"{own[0].label} at other horizons")]
        columns += own
    footnotes = [" ".join(_key(result, rows, columns))]
    if shared:
        footnotes.insert(0, f"{name('…')} stands for {name(shared, _LONGEST_LABEL)}.")
    if len(positions) < len(result.candidates):
        which = "that rank highest or that a criterion singles out"
        footnotes.append(shown(len(positions), len(result.candidates), "models", which))
    caption = _caption(result)
    if (
        all(each.name == "test" for each in result.measures)
        and len({e.criterion for e in result.measures}) == 1
    ):
        tested = counted(result.rows_tested or 0, "row")
        caption = f"Scores on the {tested} of {name(result.measures[0].criterion)}"
    caption += ", the best first" * _is_ranked(result)
    return TableBlock(caption, result.noun.capitalize(), rows, columns, footnotes)


def _is_ranked(result: CompareResult) -> bool:
    count = len(result.candidates)
    return count > _ALL_UP_TO or (count > _UNRANKED_UP_TO and not steps_of(result))


def _positions(result: CompareResult) -> Sequence[int]:
    """Every candidate in written order or by rank; where they are very many, the notable ones."""
    if not _is_ranked(result):
        return range(len(result.candidates))
    ranked = ranking(result, result.deciding)
    if len(ranked) <= _ALL_UP_TO:
        return ranked
    notable = {each.best for each in result.measures} | {each.simplest for each in result.measures}
    notable.add(result.recommended)
    return ranked[:_BEST_FEW] + [position for position in ranked[_BEST_FEW:] if position in notable]


def _labels(labels: list[str]) -> tuple[list[str], str]:
    """Less the terms that they share, where those crowd out the ones that differ; and those."""
    texts, shared = less_shared_terms(labels)
    is_crowded = max(map(len, labels)) > TableBlock.wrap and len(shared) >= _WORTH_DROPPING
    return (texts, shared) if is_crowded else (labels, "")


def _row(result: CompareResult, position: int, text: str) -> Row:
    label, measure = name(text, _LONGEST_LABEL), simplest_measure(result)
    if len(result.candidates) > 1 and position == result.recommended:
        return Row(label, _WINNER, winner=True)
    is_simplest = len(result.candidates) > 1 and measure and position == measure.simplest
    return Row(label, _SIMPLEST if is_simplest else "")


def _size(parameters: float | None) -> str:
    return to_place(parameters, -1).removesuffix(".0")


def _measure_columns(
    result: CompareResult, at: int, positions: Sequence[int]
) -> Iterator[TableColumn]:
    measure, every = result.measures[at], column(result, at)
    scores = [every[position] for position in positions]
    has_rivals = len(result.candidates) > 1 and measure.best is not None
    best = positions.index(measure.best) if has_rivals else None
    typical, place = abs(typical_score(result, at).value or 0), score_place(result, at)
    if at == result.deciding and any(
        0 < (score.distance or 0) < 10.0**place / 2 for score in scores
    ):
        place -= 1  # So that a narrow lead does not look like a tie.
    unit, unit_name = unit_of(typical, place)
    group = written(measure.criterion) + (_IGNORES_SEARCH if measure.ignores_search else "")
    if sum(each.criterion == measure.criterion for each in result.measures) > 1:
        group += f" {measure.metric}"
    group += f", {unit_name}s" if unit else ""

    def text(value: float | None) -> str:
        if not known(value):
            return ""
        if abs(value) > max(100 * typical, 10.0 ** (place + 5)):
            # A wild score would widen the column with digits that mean nothing.
            return scientific(value / 10**unit, 2)
        return to_place(value / 10**unit, place - unit)

    values = [text(score.value) or MISSING for score in scores]
    label = "value" if not measure.metric or measure.metric in group.split() else measure.metric
    yield number_column(label, values, group, strong=best)
    others = [("se", [text(score.se) for score in scores])]
    if has_rivals:
        gaps = [(text(score.distance), text(score.distance_se)) for score in scores]
        gaps[best or 0] = ("best", "")
        others += [("Δ", [gap for gap, _ in gaps]), ("Δ se", [se for _, se in gaps])]
        others += [("weight", [to_place(s.weight, -2) if known(s.weight) else "" for s in scores])]
    others += [
        ("errors", [percent(s.error_rate, 1) if known(s.error_rate) else "" for s in scores]),
        ("leaked (invalid)", [text(score.leaked) for score in scores]),
    ]
    for label, texts in others:
        if any(texts):
            minor = label in ("se", "Δ se", "weight")
            yield number_column(label, texts, group, minor, best if label == "Δ" else None)


def _key(result: CompareResult, rows: list[Row], columns: list[TableColumn]) -> Iterator[str]:
    """What each sign and heading of the table means."""
    used = {row.mark for row in rows} | {each.label for each in columns}
    if any(measure.ignores_search for measure in result.measures):
        used.add(_IGNORES_SEARCH)
    meanings = {
        _WINNER: f"{_WINNER} The winner.",
        _SIMPLEST: f"{_SIMPLEST} The simplest contender within one standard error.",
        _IGNORES_SEARCH: f"{_IGNORES_SEARCH} Ignores the search.",
        "k": "k: parameters.",
        "se": "se: standard error.",
        "Δ": "Δ: how much worse than the best.",
        "Δ se": "Δ se: its paired standard error.",
        "weight": "weight: Akaike weight.",
        "errors": "errors: share misclassified.",
        "leaked (invalid)": "leaked: selected once on all rows, held-out ones included.",
    }
    yield from (meaning for sign, meaning in meanings.items() if sign in used)
    directed = [each for each in result.measures if each.ideal is None]
    higher = [
        metric_words(measure) if measure.metric else criterion_words(measure)
        for measure in directed
        if measure.better == "higher"
    ]
    ideals = {metric_words(each): each.ideal for each in result.measures if each.ideal is not None}
    yield from (f"The best {metric} is {ideal:g}." for metric, ideal in ideals.items())
    if higher and len(higher) == len(directed):
        yield "Higher is better."
    elif directed:
        yield f"Lower is better{f', except for {listed(sorted(set(higher)))}' if higher else ''}."


def _selections(choosers: list[Candidate]) -> TableBlock:
    best = choosers[:_MOST_SELECTIONS]
    columns = []
    if any(known(each.penalty) for each in best):
        columns.append(number_column("penalty", [exact(each.penalty, 3) for each in best]))
    footnotes = []
    if any(each.selected is not None for each in best):
        columns.append(
            TableColumn("terms kept", [Cell(_terms(each)) for each in best], role="text")
        )
    if any(each.agreement and each.selected for each in best):
        footnotes.append("Beside each term is the share of training sets that chose it too.")
    if len(best) < len(choosers):
        footnotes.append(shown(len(best), len(choosers), "such models", "that rank highest"))
    rows = [Row(name(each.label)) for each in best]
    return TableBlock("What was chosen on all rows", "Model", rows, columns, footnotes)


def _terms(candidate: Candidate) -> str:
    if candidate.selected is None:
        return "all"
    shares = candidate.agreement
    terms = [
        name(term) + (f"\u00a0{percent(shares.get(term, 0))}" if shares else "")
        for term in candidate.selected
    ]
    return listed(terms, _MOST_TERMS)


def _caption(result: CompareResult) -> str:
    """A `test` scores other rows than those that the statement used, or only some of them."""
    if result.measures[result.deciding].name != "test" or result.rows_tested is None:
        return f"Scores on {rows_used(result)}"
    return f"Scores on {counted(result.rows_tested, 'test row')}"
