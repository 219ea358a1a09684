"""Findings as blocks: which parts a result has, and in what order."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version

from evalspec.errors import counted, listed
from evalspec.presentation.blocks import (
    Answer,
    Block,
    Claim,
    Figure,
    Figures,
    Foot,
    Item,
    Methods,
    Notes,
    Sentence,
    TableBlock,
    TextBlock,
    Verdict,
)
from evalspec.presentation.parts import Parts
from evalspec.presentation.prose import (
    from_backticks,
    name,
    sentence,
    written,
    written_lines,
)
from evalspec.results.common import PARTS, Result
from evalspec.results.findings import Expectation, Findings, Paragraph, Section
from evalspec.results.subgroups import NoResult, Subgroups
from evalspec.statements.per.parts import parts_across, parts_of_failure
from evalspec.statements.table import STATEMENTS

_LIBRARIES = ("evalspec", "numpy", "scipy", "pandas", "statsmodels", "scikit-learn", "patsy")
_LONGEST_STATEMENT = 600


def parts_of(result: Result) -> Parts:
    if isinstance(result, NoResult):
        return parts_of_failure(result)
    parts = STATEMENTS[result.kind].parts_of(result)
    notes = [Sentence(note.code, sentence(from_backticks(note.message))) for note in result.notes]
    return replace(parts, notes=[*notes, *parts.notes])


def items_of(findings: Findings, with_figures: bool) -> Iterator[Item]:
    in_section, explained = False, set[str]()
    for item in findings.items:
        match item:
            case Section():
                in_section = True
                yield TextBlock("section", written(item.text))
            case Paragraph():
                for paragraph in re.split(r"\n\s*\n", item.text.strip()):
                    yield TextBlock("paragraph", written(paragraph))
            case Expectation():
                yield _claim(item)
            case Subgroups(results=(first, *_)):
                each = {value: parts_of(result) for value, result in item.found.items()}
                parts, show = parts_across(item, each), next(iter(item.found.values())).show
                blocks = list(_blocks(parts, show, with_figures, explained))
                yield Answer(parts.heading, _statement(first.statement), blocks, in_section)
            case Result():
                parts = parts_of(item)
                blocks = list(_blocks(parts, item.show, with_figures, explained))
                yield Answer(parts.heading, _statement(item.statement), blocks, in_section)


def _blocks(
    parts: Parts, show: tuple[str, ...] | None, with_figures: bool, explained: set[str]
) -> Iterator[Block]:
    order = list(PARTS if show is None else show)
    # Notes qualify the answer, so they stand right after it.
    answer = [position + 1 for position, part in enumerate(order) if part in ("verdict", "table")]
    order.insert(max(answer, default=len(order)), "notes")
    for part in dict.fromkeys(order):
        if part == "verdict":
            yield Verdict(list(parts.verdict))
        elif part == "table":
            yield from _with_glossary(parts, explained)
        elif part == "notes" and parts.notes:
            yield Notes.of(parts.notes)
        elif part == "methods":
            yield Methods(" ".join(parts.methods))
        elif part == "figures" and with_figures:
            blocks = list(parts.figures)
            if figures := [block for block in blocks if isinstance(block, Figure)]:
                yield Figures(figures)
            yield from (block for block in blocks if isinstance(block, TableBlock))


def _with_glossary(parts: Parts, explained: set[str]) -> Iterator[TableBlock]:
    """Adds to `explained` whatever it explains."""
    for table in parts.tables:
        new = [each for each in parts.glossary if each not in explained]
        explained.update(new)
        yield replace(table, footnotes=[*table.footnotes, " ".join(new)]) if new else table


def _statement(text: str) -> str:
    text = textwrap.dedent(written_lines(text))
    return text if len(text) <= _LONGEST_STATEMENT else f"{text[:_LONGEST_STATEMENT]} …"


def _claim(expectation: Expectation) -> Claim:
    claim = f"The claim {name(expectation.claim)}"
    if expectation.holds:
        return Claim(True, f"{claim} holds.")
    found = f": {from_backticks(expectation.found)}" if expectation.found else ""
    return Claim(False, sentence(f"{claim} is false{found}"))


def foot_of(findings: Findings, with_figures: bool) -> Foot:
    facts = []
    if findings.seeds:
        facts.append(("Seed", listed([str(seed) for seed in findings.seeds], most=100)))
    for table in findings.tables:
        origin = f"SHA-256 {name(table.sha256)}" if table.sha256 else "simulated"
        facts.append(("Table", f"{name(table.name)}, {counted(table.rows, 'row')}, {origin}"))
    libraries = (*_LIBRARIES, "matplotlib") if with_figures else _LIBRARIES
    facts.append(("Versions", ", ".join(f"{each} {version(each)}" for each in libraries)))
    if not with_figures:
        facts.append(("Figures", "in the HTML report"))
    return Foot(written_lines(findings.spec), facts)
