"""Which model to use, how sure that is and how well it does, in at most four sentences."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice

from evalspec.errors import counted, listed
from evalspec.presentation.blocks import Sentence
from evalspec.presentation.numbers import NOISE, in_words, known, number, p_clause, place_of
from evalspec.presentation.prose import name, names
from evalspec.statements.compare import asides, in_time
from evalspec.statements.compare.result import SIGNIFICANCE, CompareResult, Lead, Measure
from evalspec.statements.compare.scores import (
    criterion_words,
    measure_words,
    metric_words,
    ranking,
    score_place,
)

_MOST_SENTENCES = 4
_MOST_NAMED = 4
_MOST_CHARACTERS = 120  # Of the labels in one list.


def verdict(result: CompareResult) -> Iterator[Sentence]:
    return islice(_sentences(result), _MOST_SENTENCES)


def verdict_notes(result: CompareResult) -> Iterator[Sentence]:
    """What the verdict has no room for."""
    yield from islice(_sentences(result), _MOST_SENTENCES, None)
    yield from asides.cautions(result)


def _sentences(result: CompareResult) -> Iterator[Sentence]:
    if len(result.candidates) == 1:
        return chain(
            [_only_candidate(result)], in_time.naive_is_unbeaten(result), asides.findings(result)
        )
    return chain(
        [_winner(result)],
        _rivals(result),
        _score(result),
        in_time.naive_is_unbeaten(result),
        asides.findings(result),
    )


def _only_candidate(result: CompareResult) -> Sentence:
    measure, value = result.measures[result.deciding], result.winner.scores[result.deciding].value
    subject = f"As a {result.noun} of {name(result.response)}, {name(result.winner.label)}"
    if not known(value):
        return Sentence("only-candidate", f"{subject} has no score by {criterion_words(measure)}.")
    if measure.metric is None:
        figure = in_words(value, None, score_place(result, result.deciding))
        text = f"{subject} scores {figure} by {criterion_words(measure)}."
        return Sentence("only-candidate", text)
    by = "" if measure.is_bare else f" by {criterion_words(measure)}"
    text = f"{subject} has a {metric_words(measure)}{by} of {_figures(result, result.deciding)}."
    vowel = metric_words(measure).startswith(("a", "e", "F", "R"))
    return Sentence("only-candidate", text.replace(" has a ", " has an ", 1) if vowel else text)


def _winner(result: CompareResult) -> Sentence:
    measure, count = result.measures[result.deciding], len(result.candidates)
    models = f"{count:,} {result.noun}s of {name(result.response)}"
    by = f"by {criterion_words(measure)}"
    rivals = [each for each in result.candidates if each is not result.winner]
    if not any(known(each.scores[result.deciding].value) or each.perfect for each in rivals):
        why = f"the only one of {models} with a score {by}"
    elif result.recommended != measure.best:
        why = f"the simplest of the {models} that are not clearly worse than the best {by}"
    else:
        why = f"the {'better' if count == 2 else 'best'} of {models} {by}"
    model = name(result.winner.label) + ", with no predictor" * (result.winner.label == "1")
    return Sentence("winner", f"Use {model}: it is {why}{_dissent(result)}.")


def _dissent(result: CompareResult) -> str:
    """A training score is there to be looked at: that it prefers the largest model is no news."""
    deciding = result.measures[result.deciding]
    voters: dict[int, list[Measure]] = defaultdict(list)
    for each in result.measures:
        counts = each.name != "train" and not each.ignores_search
        if (
            counts
            and each.best is not None
            and each.best not in (deciding.best, result.recommended)
        ):
            voters[each.best].append(each)
    clauses = [
        f"{listed(words)} {'prefers' if len(words) == 1 else 'prefer'} "
        + name(result.candidates[best].label)
        for best, measures in voters.items()
        for words in [_voters(result, measures)]
    ]
    return f", though {listed(clauses, _MOST_NAMED)}" if clauses else ""


def _voters(result: CompareResult, measures: list[Measure]) -> list[str]:
    decides = result.measures[result.deciding]
    horizons = [
        m for m in measures if m.is_rolling and decides.is_rolling and m.metric == decides.metric
    ]
    others = [measure_words(result, each) for each in measures if each not in horizons]
    return [*in_time.horizon_words(horizons), *others]


def _rivals(result: CompareResult) -> Iterator[Sentence]:
    """Names the other contenders, or says that there are none."""
    if (lead := result.lead) is None:
        return
    rival, contenders = result.candidates[lead.rival], set(result.contenders)
    label, scale = name(rival.label), abs(rival.scores[lead.measure].value or 0)
    scored = [
        at
        for at in ranking(result, result.deciding)
        if at != result.recommended and not result.candidates[at].failure
        if at in contenders or known(result.candidates[at].scores[result.deciding].value)
    ]
    close = [result.candidates[at].label for at in scored if at in contenders]
    worse = len(scored) - len(close)
    rest = f"; the other{' is' if worse == 1 else f' {worse:,} are'} clearly worse" * bool(worse)
    is_wordy = sum(map(len, close[:_MOST_NAMED])) > _MOST_CHARACTERS
    may = f"{names(close, 1 if is_wordy else _MOST_NAMED)} may predict as well"
    if (rival.perfect and result.winner.perfect) or abs(lead.size) <= NOISE * scale:
        also = f"; {may}" * (len(close) > 1)
        text = f"It ties with {label}, and a tie goes to fewer parameters, then to written order"
        yield Sentence("lead-tied", f"{text}{also}{rest}.")
    elif lead.p is None:
        advice = "" if any(each.name == "cv" for each in result.measures) else f": add {name('cv')}"
        text = f"It leads {label} by {number(abs(lead.size), digits=2)}, which is not tested"
        yield Sentence("lead-untested", f"{text}{advice}." if close else f"{text}{rest}.")
    elif lead.size < 0 and lead.p < SIGNIFICANCE and lead.measure != result.deciding:
        text = f"But {label} is clearly ahead of it, by {_gap(result, lead)}"
        yield Sentence("lead-reversed", f"{text} ({p_clause(lead.p)}).")
    else:
        whom = "it" if scored == [lead.rival] or close == [rival.label] else label
        verb = "leads" if lead.size > 0 else "trails"
        evidence = f"the winner {verb} {whom} by {_gap(result, lead)}, {p_clause(lead.p)}"
        if lead.rival in contenders:
            yield Sentence("lead-within-noise", f"{may} ({evidence}){rest}.")
        elif close:
            yield Sentence("contenders", f"{may}{rest} ({evidence}).")
        else:
            subject = f"{label} is" if worse == 1 else "The rest are"
            yield Sentence("lead-real", f"{subject} clearly worse ({evidence}).")


def _gap(result: CompareResult, lead: Lead) -> str:
    measure = result.measures[lead.measure]
    scale = abs(result.candidates[lead.rival].scores[lead.measure].value or 0)
    place = min(score_place(result, lead.measure), place_of(lead.size, digits=2))
    gap = f"{in_words(abs(lead.size), None, place, scale)} in {metric_words(measure)}"
    is_other = lead.measure != result.deciding and not measure.is_bare
    return f"{gap} under {criterion_words(measure)}" if is_other else gap


def _score(result: CompareResult) -> Iterator[Sentence]:
    at = result.stated
    if at is None or not known(result.winner.scores[at].value):
        return
    measure = result.measures[at]
    by = "" if at == result.deciding else f" by {criterion_words(measure)}"
    text = f"{metric_words(measure)}{by} is {_figures(result, at)}"
    if result.corrected is None:
        yield Sentence("score", f"The winner's {text}.")
    else:
        opening = f"Allowing for the luck of being the best of {len(result.candidates):,}"
        yield Sentence("score-corrected", f"{opening}, the winner's {text}.")


def _figures(result: CompareResult, at: int) -> str:
    """`4.02 on 200 held-out rows (95% interval 3.30 to 4.91), against 9.10 for the mean`."""
    measure, score = result.measures[at], result.corrected or result.winner.scores[at]

    def figure(value: float | None) -> str:
        return in_words(value, None, score_place(result, at))

    kind = "held-out row" if measure.held_out and not measure.is_bare else "row"
    text = f"{figure(score.value)} on {counted(result.rows_tested or result.rows_used, kind)}"
    if measure.ahead:
        text += f" {in_time.tested_words(result, measure.ahead, not measure.is_rolling)}"
    if known(score.lower) and known(score.upper) and not result.winner.perfect:
        text += f" (95% interval {figure(score.lower)} to {figure(score.upper)})"
    if known(measure.baseline):
        text += f", against {figure(measure.baseline)} for {measure.baseline_words}"
    if measure.ahead and known(measure.ahead.naive):
        text += " and" if known(measure.baseline) else ", against"
        text += f" {figure(measure.ahead.naive)} for repeating the last value"
    return text
