"""Findings as blocks: which parts a result has, and in what order."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version

from evalspec.errors import counted, listed
from evalspec.presentation import estimates, model_figures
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
    Table,
    Text,
    Verdict,
)
from evalspec.presentation.prose import (
    from_backticks,
    name,
    names,
    sentence,
    written,
    written_lines,
)
from evalspec.report import methods
from evalspec.results.common import PARTS
from evalspec.results.findings import AnyResult, Expectation, Findings, Paragraph, Section
from evalspec.statements.bootstrap import blocks as bootstrap_blocks
from evalspec.statements.bootstrap.result import BootstrapResult
from evalspec.statements.compare import prediction_figures, score_figures, scores
from evalspec.statements.compare import tables as compare_tables
from evalspec.statements.compare import verdict as compare_verdict
from evalspec.statements.compare.result import CompareResult
from evalspec.statements.fit import blocks as fit_blocks
from evalspec.statements.fit.result import FitResult

_LIBRARIES = ("evalspec", "numpy", "scipy", "pandas", "statsmodels", "scikit-learn", "patsy")
_LONGEST_STATEMENT = 600


@dataclass(frozen=True)
class Parts:
    """What can be said of a result. Each part is worked out only as it is read, and only once."""

    heading: str
    verdict: Iterator[Sentence]
    notes: list[Sentence]
    tables: Iterator[Table]
    figures: Iterator[Figure | Table]
    methods: Iterator[str]


def parts_of(result: AnyResult) -> Parts:
    notes = [Sentence(note.code, sentence(from_backticks(note.message))) for note in result.notes]
    match result:
        case CompareResult():
            result = scores.settled(result)
            models = "Models" if len(result.candidates) > 1 else "A model"
            return Parts(
                f"{models} of {name(result.response)}",
                compare_verdict.verdict(result),
                [*notes, *compare_verdict.failures(result)],
                compare_tables.tables(result),
                _compare_figures(result),
                methods.of_compare(result),
            )
        case FitResult():
            result = fit_blocks.settled(result)
            return Parts(
                f"Fit of {name(result.outcome.response)}",
                fit_blocks.verdict(result),
                notes,
                fit_blocks.tables(result),
                _fit_figures(result),
                methods.of_fit(result),
            )
        case BootstrapResult():
            result = bootstrap_blocks.settled(result)
            subject = names([each.name for each in result.estimates], most=2)
            if result.columns and len(result.estimates) == 1:
                subject += f" from {names(result.columns, most=3)}"
            if result.outcome:
                subject = f"a model of {name(result.outcome.response)}"
            return Parts(
                f"Bootstrap of {subject}",
                bootstrap_blocks.verdict(result),
                notes,
                bootstrap_blocks.tables(result),
                bootstrap_blocks.figures(result),
                methods.of_bootstrap(result),
            )


def _compare_figures(result: CompareResult) -> Iterator[Figure | Table]:
    yield from score_figures.figures(result)
    yield from model_figures.final_figures(result)
    winner = result.winner
    # Where every training set chose alike, as under ridge, the table has said all.
    if winner.agreement and any(0 < share < 1 for share in winner.agreement.values()):
        yield from model_figures.selection_figure(
            winner.agreement, winner.selected, "training sets"
        )
    yield from prediction_figures.blocks(result)


def _fit_figures(result: FitResult) -> Iterator[Figure]:
    yield from estimates.coefficient_figure(result.coefficients, result.level)
    yield from model_figures.final_figures(result)
    if not fit_blocks.is_perfect(result) and (residuals := result.residuals()):
        yield from model_figures.residual_figures(residuals)
        if result.time:
            yield model_figures.residual_series(residuals, result.time)


def items_of(findings: Findings, with_figures: bool) -> Iterator[Item]:
    in_section = False
    for item in findings.items:
        match item:
            case Section():
                in_section = True
                yield Text("section", written(item.text))
            case Paragraph():
                for paragraph in re.split(r"\n\s*\n", item.text.strip()):
                    yield Text("paragraph", written(paragraph))
            case Expectation():
                yield _claim(item)
            case _:
                parts = parts_of(item)
                blocks = list(_blocks(parts, item.show, with_figures))
                yield Answer(parts.heading, _statement(item.statement), blocks, in_section)


def _blocks(parts: Parts, show: tuple[str, ...] | None, with_figures: bool) -> Iterator[Block]:
    order = list(PARTS if show is None else show)
    # Notes qualify the answer, so they stand right after it.
    answer = [position + 1 for position, part in enumerate(order) if part in ("verdict", "table")]
    order.insert(max(answer, default=len(order)), "notes")
    for part in dict.fromkeys(order):
        if part == "verdict":
            yield Verdict(list(parts.verdict))
        elif part == "table":
            yield from parts.tables
        elif part == "notes" and parts.notes:
            yield Notes(parts.notes)
        elif part == "methods":
            yield Methods(" ".join(parts.methods))
        elif part == "figures" and with_figures:
            blocks = list(parts.figures)
            if figures := [block for block in blocks if isinstance(block, Figure)]:
                yield Figures(figures)
            yield from (block for block in blocks if isinstance(block, Table))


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
