"""Which model is best, and how sure that is, in plain words."""

from collections import defaultdict
from collections.abc import Iterator

from evalspec.errors import counted, listed
from evalspec.presentation.blocks import Sentence
from evalspec.presentation.numbers import (
    NOISE,
    in_words,
    known,
    number,
    p_clause,
    percent,
    place_of,
)
from evalspec.presentation.prose import from_backticks, name, names, sentence
from evalspec.presentation.wording import event, kept_terms
from evalspec.statements.compare.result import SIGNIFICANCE, CompareResult, Lead
from evalspec.statements.compare.scores import (
    criterion_words,
    measure_words,
    metric_words,
    ranking,
    score_place,
    simplest_measure,
)

_MOST_REASONS = 5


def verdict(result: CompareResult) -> Iterator[Sentence]:
    yield _winner(result)
    if result.winner.perfect:
        text = "It fits the rows exactly, so its likelihood has no meaning."
        if result.lead is None and sum(each.perfect for each in result.candidates) > 1:
            text += " Of the models that do, it has the fewest parameters."
        yield Sentence("perfect-fit", text)
    if result.lead:
        yield _lead(result, result.lead)
        yield from _deciding_rows(result, result.lead)
        yield from _agreement(result)
        yield from _simplest(result)
    yield from _error_rate(result)
    yield from _search(result)
    yield from _leak(result)
    yield from event(result.winner.outcome)


def failures(result: CompareResult) -> Iterator[Sentence]:
    """Why candidates lack scores, each reason once."""
    labels: dict[str, list[str]] = defaultdict(list)
    for candidate in result.candidates:
        if candidate.failure:
            labels[candidate.failure].append(candidate.label)
    reasons = list(labels.items())
    for reason, failed in reasons[:_MOST_REASONS]:
        text = f"Scores are missing for {names(failed, most=4)}: {from_backticks(reason)}"
        yield Sentence("candidate-failed", sentence(text))
    if rest := sum(len(failed) for _, failed in reasons[_MOST_REASONS:]):
        text = f"Scores are missing for {counted(rest, 'more model')}; the JSON report says why."
        yield Sentence("candidate-failed", text)


def _winner(result: CompareResult) -> Sentence:
    measure, score = result.measures[result.deciding], result.winner.scores[result.deciding]
    label, count = name(result.winner.label), len(result.candidates)
    criterion = criterion_words(measure)
    value = in_words(score.value, score.se, score_place(result, result.deciding))
    if count == 1:
        subject = f"As a model of {name(result.response)}, {label}"
        if not known(score.value):
            return Sentence("only-candidate", f"{subject} has no score by {criterion}.")
        unit = f" in {metric_words(measure)}" if measure.metric else ""
        return Sentence("only-candidate", f"{subject} scores {value}{unit} by {criterion}.")
    models = f"{count:,} models of {name(result.response)}"
    rivals = [each for each in result.candidates if each is not result.winner]
    if not any(known(each.scores[result.deciding].value) or each.perfect for each in rivals):
        return Sentence(
            "winner", f"{label} is the only one of {models} with a score by {criterion}."
        )
    text = f"{label} is the {'better' if count == 2 else 'best'} of {models} by {criterion}"
    detail = f" ({metric_words(measure)} {value})" if measure.metric else ""
    return Sentence("winner", f"{text}{detail}.")


def _lead(result: CompareResult, lead: Lead) -> Sentence:
    measure, rival = result.measures[lead.measure], result.candidates[lead.rival]
    runner_up = f"the runner-up, {name(rival.label)},"
    scale = abs(rival.scores[lead.measure].value or 0)
    if (rival.perfect and result.winner.perfect) or abs(lead.size) <= NOISE * scale:
        text = (
            f"It ties with {runner_up} and a tie goes to fewer parameters, then to written order."
        )
        return Sentence("lead-tied", text)
    if lead.real is None:
        size = f" by {number(abs(lead.size), digits=2)}," if known(lead.size) else ""
        text = f"It leads {runner_up}{size} but nothing here tells a real lead from noise"
        advice = "" if any(each.name == "cv" for each in result.measures) else f": add {name('cv')}"
        return Sentence("lead-untested", f"{text}{advice}.")

    gap = in_words(abs(lead.size), lead.se, place_of(lead.size, lead.se), scale)
    gap += f" in {metric_words(measure)}"
    if lead.measure != result.deciding:
        gap += f" under {criterion_words(measure)}"
    test = f" ({p_clause(lead.p)})" if known(lead.p) else ""
    caveat = "These data cannot tell the two apart, which does not make them equal."
    if lead.size < 0:
        text = f"But {runner_up} is ahead by {gap}"
        if known(lead.p) and lead.p < SIGNIFICANCE:
            return Sentence("lead-reversed", f"{text}, which is more than noise{test}.")
        return Sentence("lead-within-noise", f"{text}, which is within noise{test}. {caveat}")
    if lead.real:
        return Sentence("lead-real", f"Its lead over {runner_up} is real: {gap}{test}.")
    text = f"Its lead over {runner_up} is within noise: {gap}{test}. {caveat}"
    return Sentence("lead-within-noise", text)


def _deciding_rows(result: CompareResult, lead: Lead) -> Iterator[Sentence]:
    if rows := lead.deciding_rows:
        few = "One row decides" if len(rows) == 1 else "A few rows decide"
        which = (
            f"{'row' if len(rows) == 1 else 'rows'} {listed([str(row) for row in sorted(rows)])}"
        )
        rival = name(result.candidates[lead.rival].label)
        by = measure_words(result, result.measures[lead.measure])
        yield Sentence("few-rows-decide", f"{few} it: without {which}, {rival} would lead by {by}.")


def _agreement(result: CompareResult) -> Iterator[Sentence]:
    deciding = result.measures[result.deciding]
    if deciding.name == "train":
        text = "A score on the rows fitted favours the most flexible model, whatever it predicts."
        yield Sentence("training-score", text)
    # A training score is there to be looked at: that it prefers the largest model is no news.
    voters: dict[int, list[str]] = defaultdict(list)
    for each in result.measures:
        counts = each.name != "train" and not each.ignores_search
        if counts and each is not deciding and each.best is not None:
            voters[each.best].append(measure_words(result, each))
    dissent = [
        f"{listed(words)} {'prefers' if len(words) == 1 else 'prefer'} "
        + name(result.candidates[best].label)
        for best, words in voters.items()
        if best != deciding.best
    ]
    if dissent:
        yield Sentence("criteria-disagree", f"The criteria disagree: {'; '.join(dissent)}.")
    elif voters:
        (words,) = voters.values()
        verb = "picks" if len(words) == 1 else "pick"
        yield Sentence("criteria-agree", sentence(f"{listed(words)} {verb} the same winner"))


def _simplest(result: CompareResult) -> Iterator[Sentence]:
    measure = simplest_measure(result)
    if measure is None or measure.simplest is None:
        return
    simplest, size = result.candidates[measure.simplest], result.winner.parameters or 0
    near = "within one standard error of the best score"
    if measure is not result.measures[result.deciding]:
        near += f" by {measure_words(result, measure)}"
    if simplest is not result.winner:
        yield Sentence("simplest", f"The simplest model {near} is {name(simplest.label)}.")
    elif any((each.parameters or size) < size for each in result.candidates):
        yield Sentence("winner-is-simplest", f"No model simpler than the winner is {near}.")


def _error_rate(result: CompareResult) -> Iterator[Sentence]:
    scores = zip(result.measures, result.winner.scores, strict=True)
    rates = [s.error_rate for measure, s in scores if measure.held_out and known(s.error_rate)]
    if rates:
        text = f"{_subject(result)} misclassifies {percent(rates[0], 1)} of held-out rows."
        yield Sentence("error-rate", text)


def _search(result: CompareResult) -> Iterator[Sentence]:
    if result.winner.selected is not None:
        text = (
            f"On all rows, {_subject(result).lower()} keeps {kept_terms(result.winner.selected)}."
        )
        yield Sentence("selected", text)
    if blind := [measure_words(result, each) for each in result.measures if each.ignores_search]:
        verb = "ignores the search, and so flatters" if len(blind) == 1 else None
        text = (
            f"{listed(blind)} {verb or 'ignore the search, and so flatter'} a model that searches"
        )
        yield Sentence("ignores-search", sentence(text))


def _leak(result: CompareResult) -> Iterator[Sentence]:
    for position in ranking(result, result.deciding):
        candidate = result.candidates[position]
        for measure, score in enumerate(candidate.scores):
            if known(score.leaked):
                place = score_place(result, measure)
                leaked, honest = (in_words(v, None, place) for v in (score.leaked, score.value))
                yield Sentence(
                    "leak",
                    f"Selecting once on all rows would have put the "
                    f"{metric_words(result.measures[measure])} of {name(candidate.label)} at "
                    f"{leaked}, against the honest {honest}. That figure is invalid, since the "
                    "selection has seen the rows that test it.",
                )
                return


def _subject(result: CompareResult) -> str:
    return "It" if len(result.candidates) == 1 else "The winner"
