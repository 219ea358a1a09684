"""The report across subgroups: its verdict, notes and methods."""

from collections.abc import Iterator, Mapping

from evalspec.errors import counted, listed
from evalspec.presentation.blocks import Sentence
from evalspec.presentation.estimates import figure_of, has_interval
from evalspec.presentation.numbers import known, level
from evalspec.presentation.parts import Parts
from evalspec.presentation.prose import from_backticks, name, names, sentence
from evalspec.results.subgroups import Headline, NoResult, Subgroups
from evalspec.statements.per.blocks import across, figure, most_varied, table
from evalspec.statements.table import STATEMENTS

_MOST_ALIKE = 3  # Notes of one kind that differ between subgroups. More are only counted.


def parts_across(subgroups: Subgroups, each: Mapping[str, Parts]) -> Parts:
    """`each` has the parts of every subgroup that has a result."""
    kind = STATEMENTS[subgroups.results[0].kind]
    headlines = {value: kind.headline(result) for value, result in subgroups.found.items()}
    first = next(iter(each.values()))
    return Parts(
        heading=f"{first.heading}, per {name(subgroups.column)}",
        verdict=_verdict(subgroups, headlines),
        tables=iter([table(subgroups, headlines)]),
        figures=figure(subgroups, headlines),
        methods=_methods(subgroups, first),
        notes=[*_own_notes(subgroups), *_merged_notes(each)],
        glossary=first.glossary,
    )


def parts_of_failure(result: NoResult) -> Parts:
    text = sentence(f"There is no result: {from_backticks(result.failure)}")
    return Parts("No result", iter([Sentence("no-result", text)]), iter(()), iter(()), iter(()))


def _verdict(subgroups: Subgroups, headlines: Mapping[str, Headline]) -> Iterator[Sentence]:
    column = name(subgroups.column)
    if any(each.winner for each in headlines.values()):
        yield from _winners(column, headlines)
    else:
        yield _range(column, headlines)
    if failed := [value for value in subgroups if value not in headlines]:
        yield Sentence("no-result", f"There is no result for {names(failed, most=5)}.")


def _winners(column: str, headlines: Mapping[str, Headline]) -> Iterator[Sentence]:
    wins: dict[str, list[str]] = {}
    for value, each in headlines.items():
        wins.setdefault(each.winner or "", []).append(value)
    ranked = sorted(wins.items(), key=lambda pair: -len(pair[1]))
    if len(ranked) == 1:
        text = f"{name(ranked[0][0])} does best for every value of {column} that has a result."
        text = text if len(headlines) > 1 else f"{name(ranked[0][0])} does best."
    else:
        parts = [f"{name(winner)} for {names(values, most=4)}" for winner, values in ranked[:4]]
        rest = f"; {counted(len(ranked) - 4, 'other')} for the rest" if len(ranked) > 4 else ""
        text = f"The best model differs by {column}: {'; '.join(parts)}{rest}."
    yield Sentence("per", text)
    clear = [value for value, each in headlines.items() if each.is_clear]
    if len(clear) == len(headlines):
        yield Sentence("per-leads", "Every lead is more than noise.")
    elif clear:
        text = f"The lead is more than noise only for {names(clear, most=6)}."
        yield Sentence("per-leads", text)
    elif any(each.is_clear is False for each in headlines.values()):
        yield Sentence("per-leads", "Each of these leads could be noise.")


def _range(column: str, headlines: Mapping[str, Headline]) -> Sentence:
    varied = most_varied(headlines)
    lines = across(headlines, varied[0]) if varied else {}
    if len(lines := {v: each for v, each in lines.items() if known(each.estimate)}) < 2:
        return Sentence("per", f"The table has the results for each value of {column}.")
    first = next(iter(headlines.values()))
    ends = [pick(lines, key=lambda value: lines[value].estimate or 0) for pick in (min, max)]
    low, high = (f"{figure_of(lines[v], lines[v].estimate)} for {name(v)}" for v in ends)
    text = f"Across {column}, the {next(iter(first.columns))} of {name(varied[0])}"
    text += f"{', which varies most,' * (len(varied) > 1)} runs from {low} to {high}"
    if all(map(has_interval, lines.values())):
        apart = max(e.lower or 0 for e in lines.values()) > min(
            e.upper or 0 for e in lines.values()
        )
        text += f"; the {level(first.level)} intervals {'do not all' if apart else 'all'} overlap"
    return Sentence("per", f"{text}.")


def _methods(subgroups: Subgroups, first: Parts) -> Iterator[str]:
    yield (
        f"We ran the statement within each of {counted(len(subgroups), 'value')} of "
        f"{name(subgroups.column)}, and made no allowance for their number in intervals or tests."
    )
    yield f"What follows describes {name(next(iter(subgroups.found)))}; the others are alike."
    yield from first.methods


def _own_notes(subgroups: Subgroups) -> Iterator[Sentence]:
    failed = [each for each in subgroups.results if isinstance(each, NoResult) and each.per]
    for each in failed[:_MOST_ALIKE]:
        text = f"`{each.per and each.per.value}` has {counted(each.rows, 'row')}, and no result"
        yield Sentence("no-result", sentence(from_backticks(f"{text}: {each.failure}")))
    yield from (Sentence(note.code, from_backticks(note.message)) for note in subgroups.notes)
    # A family is guessed from the response, which in a subgroup may look like another kind.
    outcomes = (getattr(each, "outcome", None) for each in subgroups.found.values())
    if len(families := sorted({each.family for each in outcomes if each})) > 1:
        text = f"The subgroups were fitted as {listed([name(each) for each in families])}"
        yield Sentence(
            "per-families", f"{text}; to compare them, name one family with {name('as')}."
        )


def _merged_notes(each: Mapping[str, Parts]) -> Iterator[Sentence]:
    """A note that every subgroup has is said once, and any other with its subgroups."""
    by_code: dict[str, dict[str, list[str]]] = {}
    for value, parts in each.items():
        for note in parts.notes:
            by_code.setdefault(note.code, {}).setdefault(note.text, []).append(value)
    for code, texts in by_code.items():
        for index, (text, values) in enumerate(texts.items()):
            if len(values) == len(each):
                yield Sentence(code, text)
            elif index < _MOST_ALIKE:
                yield Sentence(code, f"For {names(values, most=5)}: {text}")
        later = list(texts.values())[_MOST_ALIKE:]
        if rest := [value for values in later if len(values) < len(each) for value in values]:
            text = f"The JSON report has the like for {names(list(dict.fromkeys(rest)), most=5)}."
            yield Sentence(code, text)
