"""The report of a `compare`: its heading, its figures and its paragraph of methods."""

from collections.abc import Iterator

from evalspec.errors import counted, listed
from evalspec.presentation import exhibits, model_figures
from evalspec.presentation.blocks import Figure, TableBlock
from evalspec.presentation.glossary import meanings
from evalspec.presentation.numbers import known
from evalspec.presentation.parts import Parts
from evalspec.presentation.prose import from_backticks, name, names
from evalspec.presentation.wording import rows_used, structure
from evalspec.statements.compare import in_time, prediction_figures, score_figures
from evalspec.statements.compare.result import CompareResult
from evalspec.statements.compare.scores import measure_words, metric_words, without_rounding_error
from evalspec.statements.compare.tables import tables
from evalspec.statements.compare.verdict import verdict, verdict_notes

_LEVEL = 0.95
_LONGEST_LIST = 80  # Characters of labels. A longer list is given by its ends.


def parts_of(result: CompareResult) -> Parts:
    result = without_rounding_error(result)
    models = f"{result.noun.capitalize()}s" if len(result.candidates) > 1 else f"A {result.noun}"
    return Parts(
        heading=f"{models} of {name(result.response)}",
        verdict=verdict(result),
        tables=tables(result),
        figures=_figures(result),
        methods=_methods(result),
        notes=list(verdict_notes(result)),
        glossary=meanings(word for each in result.measures for word in (each.name, each.metric)),
    )


def _figures(result: CompareResult) -> Iterator[Figure | TableBlock]:
    yield from score_figures.figures(result)
    yield from model_figures.final_figures(result)
    winner = result.winner
    # Where every training set chose alike, as under ridge, the table has said all.
    if winner.agreement and any(0 < share < 1 for share in winner.agreement.values()):
        yield from model_figures.selection_figure(
            winner.agreement, winner.selected, "training sets"
        )
    yield from prediction_figures.blocks(result)
    yield from in_time.figures(result)
    if result.final:
        of_winner = result.final.exhibits(_LEVEL)
        yield from exhibits.figures(of_winner)
        yield from exhibits.tables(of_winner)


def _methods(result: CompareResult) -> Iterator[str]:
    candidates, count = result.candidates, len(result.candidates)
    fitted = [each for each in candidates if not each.is_given]
    kinds = _distinct([from_backticks(each.outcome.description) for each in fitted])
    labels = [each.label for each in candidates]
    which = names(labels)
    if count > 2 and sum(len(label) + 2 for label in labels) > _LONGEST_LIST:
        which = f"from {name(labels[0])} to {name(labels[-1])}"
    made = f"made elsewhere, on {rows_used(result)}"
    if not result.is_given:
        made = f"fitted by {kinds} to {rows_used(result)}"
    yield (
        f"We {'compared' if count > 1 else 'assessed'} {counted(count, result.noun)} of "
        f"{name(result.response)} ({which}), {made}."
    )
    if not result.is_given and (given := [each.label for each in candidates if each.is_given]):
        yield f"The predictions of {names(given)} were made elsewhere, and scored as they stand."
    yield from structure(result)
    yield f"{'Each' if count > 1 else 'The'} {result.noun} was scored by {_criteria(result)}."
    yield from in_time.methods(result)
    held_out = any(measure.held_out and not measure.is_bare for measure in result.measures)
    if held_out and count > 1:
        yield "All models were scored on the same splits."
    if procedures := [from_backticks(each.procedure) for each in candidates if each.procedure]:
        again = ", repeated within every training set" if held_out else ""
        yield f"Terms were chosen or shrunk by {_distinct(procedures)}{again}."
    if result.lead:
        text = f"The winner was picked by {measure_words(result, result.measures[result.deciding])}"
        if result.recommended != result.measures[result.deciding].best:
            text += " as the contender with the fewest parameters"
        if result.lead.test:
            rival = name(candidates[result.lead.rival].label)
            text += f", and set against {rival} by {result.lead.test}"
        yield f"{text}."
    if len(candidates) > 2 and result.lead and known(result.lead.p):
        yield (
            "A rival is called clearly worse where a test against the best shows that, at a level "
            "that keeps the truly best among the contenders 95% of the time."
        )
    if result.corrected:
        yield "The winner's score was corrected by resampling the choice among the candidates."
    if held_out:
        yield f"The random seed was {result.seed}."


def _criteria(result: CompareResult) -> str:
    metrics: dict[str, list[str]] = {}
    for measure in result.measures:
        of_criterion = metrics.setdefault(in_time.described(result, measure), [])
        if measure.metric and not measure.is_bare:
            of_criterion.append(metric_words(measure))
    phrases = [f"{key} ({_distinct(its)})" if its else key for key, its in metrics.items()]
    if len(phrases) > 1 and any("," in each for each in phrases):
        return f"{'; '.join(phrases[:-1])}; and {phrases[-1]}"
    return listed(phrases)


def _distinct(phrases: list[str]) -> str:
    return listed(list(dict.fromkeys(phrases)), most=4)
