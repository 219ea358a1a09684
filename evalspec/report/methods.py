"""What was done, as a paragraph for a paper."""

from collections.abc import Iterator

from evalspec.errors import counted, listed
from evalspec.presentation.numbers import known, level
from evalspec.presentation.prose import from_backticks, name, names
from evalspec.presentation.wording import rows_used
from evalspec.results.common import Result
from evalspec.statements.bootstrap.blocks import interval_words
from evalspec.statements.bootstrap.result import BootstrapResult
from evalspec.statements.compare.result import CompareResult
from evalspec.statements.compare.scores import measure_words, metric_words
from evalspec.statements.fit.result import FitResult

_LONGEST_LIST = 80


def of_compare(result: CompareResult) -> Iterator[str]:
    candidates, count = result.candidates, len(result.candidates)
    kinds = _distinct([from_backticks(each.outcome.description) for each in candidates])
    labels = [each.label for each in candidates]
    which = names(labels)
    if count > 2 and sum(len(label) + 2 for label in labels) > _LONGEST_LIST:
        which = f"from {name(labels[0])} to {name(labels[-1])}"
    yield (
        f"We {'compared' if count > 1 else 'assessed'} {counted(count, 'model')} of "
        f"{name(result.response)} ({which}), "
        f"fitted by {kinds} to {rows_used(result)}."
    )
    yield from _structure(result)
    yield f"{'Each model' if count > 1 else 'The model'} was scored by {_criteria(result)}."
    held_out = any(measure.held_out for measure in result.measures)
    if held_out and count > 1:
        yield "All models were scored on the same splits."
    if procedures := [from_backticks(each.procedure) for each in candidates if each.procedure]:
        again = ", repeated within every training set" if held_out else ""
        yield f"Terms were chosen or shrunk by {_distinct(procedures)}{again}."
    if result.lead:
        text = f"The winner was picked by {measure_words(result, result.measures[result.deciding])}"
        if known(result.lead.p):
            text += (
                ", and its lead over the runner-up was judged by a two-sided paired t test of "
                "held-out errors, corrected for the overlap of the training sets"
            )
        yield f"{text}."
    if held_out:
        yield f"The random seed was {result.seed}."


def _criteria(result: CompareResult) -> str:
    metrics: dict[str, list[str]] = {}
    for measure in result.measures:
        of_criterion = metrics.setdefault(from_backticks(measure.description + measure.details), [])
        if measure.metric:
            of_criterion.append(metric_words(measure))
    phrases = [f"{key} ({_distinct(its)})" if its else key for key, its in metrics.items()]
    if len(phrases) > 1 and any("," in each for each in phrases):
        return f"{'; '.join(phrases[:-1])}; and {phrases[-1]}"
    return listed(phrases)


def of_fit(result: FitResult) -> Iterator[str]:
    model = from_backticks(result.outcome.description)
    yield f"We fitted {name(result.formula)} by {model} to {rows_used(result)}."
    yield from _structure(result)
    if result.procedure:
        yield f"Terms were chosen or shrunk by {from_backticks(result.procedure)}."
    if result.errors:
        yield f"We report {level(result.level)} intervals, from {from_backticks(result.errors)}."


def of_bootstrap(result: BootstrapResult) -> Iterator[str]:
    subject = names([each.name for each in result.estimates], most=5)
    if result.columns:
        subject += f" from {names(result.columns)}"
    if result.formula:
        model = f" ({from_backticks(result.outcome.description)})" if result.outcome else ""
        subject = f"the model {name(result.formula)}{model}"
    yield (
        f"We bootstrapped {subject} on {rows_used(result)}, with "
        f"{counted(result.reps, 'replicate')}, {from_backticks(result.scheme_description)}."
    )
    yield from _structure(result)
    if any(each.interval for each in result.estimates):
        yield (
            "Standard errors are the standard deviations of the replicates, and the "
            f"{level(result.level)} intervals are {interval_words(result)}."
        )
    if any(each.is_share for each in result.estimates):
        yield "The selection of terms was repeated in every resample."
    if any(each.failed for each in result.estimates):
        yield "Replicates that gave no value were left out."
    yield f"The random seed was {result.seed}."


def _structure(result: Result) -> Iterator[str]:
    declared = {
        "grouped by": result.group,
        "ordered by": result.time,
        "weighted by": result.weights,
    }
    if parts := [f"{verb} {name(column)}" for verb, column in declared.items() if column]:
        yield f"Rows were {listed(parts)}."


def _distinct(phrases: list[str]) -> str:
    return listed(list(dict.fromkeys(phrases)), most=4)
