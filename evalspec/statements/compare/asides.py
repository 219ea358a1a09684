"""What else there is to say of a winner: in the verdict while there is room, and then in notes."""

from collections import defaultdict
from collections.abc import Iterator

from evalspec.errors import counted, listed
from evalspec.presentation.blocks import Sentence
from evalspec.presentation.numbers import exact, in_words, known, percent
from evalspec.presentation.prose import from_backticks, name, names, sentence
from evalspec.presentation.wording import event, kept_terms
from evalspec.statements.compare.result import CompareResult
from evalspec.statements.compare.scores import measure_words, metric_words, ranking, score_place

_MOST_REASONS = 5


def findings(result: CompareResult) -> Iterator[Sentence]:
    """The most important first."""
    yield from _dropped_terms(result)
    if result.winner.perfect:
        text = "It fits the rows exactly, so its likelihood has no meaning"
        if result.lead is None and sum(each.perfect for each in result.candidates) > 1:
            text += "; of the models that do, it has the fewest parameters"
        yield Sentence("perfect-fit", f"{text}.")
    if result.lead and result.measures[result.deciding].name == "train":
        text = "A score on the rows fitted favours the most flexible model, whatever it predicts."
        yield Sentence("training-score", text)
    yield from _leak(result)
    yield from _classes(result)
    yield from _deciding_rows(result)
    if result.winner.selected is not None:
        kept = kept_terms(result.winner.selected)
        yield Sentence("selected", f"On all rows, {_subject(result).lower()} keeps {kept}.")
    yield from event(result.winner.outcome)


def cautions(result: CompareResult) -> Iterator[Sentence]:
    if blind := [measure_words(result, each) for each in result.measures if each.ignores_search]:
        verb = "ignores the search, and so flatters" if len(blind) == 1 else None
        text = (
            f"{listed(blind)} {verb or 'ignore the search, and so flatter'} a model that searches"
        )
        yield Sentence("ignores-search", sentence(text))
    yield from _failures(result)


def _dropped_terms(result: CompareResult) -> Iterator[Sentence]:
    if not result.dropped:
        return
    # The contenders allow for the number of tests, so one of them is not clearly worse.
    likely = [each for each in result.dropped if each.matters and each.reduced in result.contenders]
    settled = [each for each in result.dropped if each not in likely]
    needed, spare, untested = (
        [name(each.label) for each in settled if each.matters is matters]
        for matters in (True, False, None)
    )
    whole = name(result.candidates[result.dropped[0].whole].label)
    clauses = []
    if needed:
        verb = "matters" if len(needed) == 1 else "matter"
        without = "it" if len(needed) == 1 else "any one of them"
        clauses.append(f"{listed(needed)} {verb}: predictions are clearly worse without {without}")
    if likely:
        verb = "matters" if len(likely) == 1 else "matter"
        clauses.append(f"{listed([name(each.label) for each in likely])} probably {verb}")
    if spare:
        clauses.append(f"dropping {listed(spare, last='or')} alone does no clear harm")
    if untested:
        clauses.append(f"{listed(untested)} could not be tested")
    yield Sentence("terms-matter", f"In {whole}, {'; '.join(clauses)}.")


def _classes(result: CompareResult) -> Iterator[Sentence]:
    if (found := result.classified) is None:
        return
    clauses = []
    if known(found.error_rate):
        rate = (result.corrected and result.corrected.error_rate) or found.error_rate
        clauses.append(
            f"misclassifies {percent(rate, 1)} of the rows tested, against "
            f"{percent(found.baseline, 1)} for always answering {name(found.commonest)}"
        )
    if rare := found.rare:
        clauses.append(
            f"catches {rare.caught:,} of the {counted(rare.rows, 'row')} of {name(rare.name)}, "
            f"with {counted(rare.false_alarms, 'false alarm')}"
        )
    subject = _subject(result)
    if found.threshold is not None:
        how = " (tuned anew in each training set)" * found.is_tuned
        subject = f"At a threshold of {exact(found.threshold, 3)}{how}, {subject.lower()}"
    if clauses:
        yield Sentence("error-rate", f"{subject} {', and '.join(clauses)}.")


def _deciding_rows(result: CompareResult) -> Iterator[Sentence]:
    if (lead := result.lead) and (rows := lead.deciding_rows):
        few = "One row decides" if len(rows) == 1 else "A few rows decide"
        which = (
            f"{'row' if len(rows) == 1 else 'rows'} {listed([str(row) for row in sorted(rows)])}"
        )
        rival = name(result.candidates[lead.rival].label)
        by = measure_words(result, result.measures[lead.measure])
        yield Sentence(
            "few-rows-decide", f"{few} the lead: without {which}, {rival} would lead by {by}."
        )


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


def _failures(result: CompareResult) -> Iterator[Sentence]:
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


def _subject(result: CompareResult) -> str:
    return "It" if len(result.candidates) == 1 else "The winner"
