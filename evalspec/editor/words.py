"""What may be written at a place in a spec, and what a word there means."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

import numpy as np

from evalspec.editor.checking import Checker
from evalspec.editor.keywords import KEYWORDS
from evalspec.errors import EvalspecError, SourceText, listed
from evalspec.plan.names.datasets import Dataset, View
from evalspec.plan.rows.catalog import Catalog
from evalspec.statements.table import STATEMENTS
from evalspec.syntax.chunks import chunks, masked
from evalspec.syntax.grammar import CLAUSES, statement_words
from evalspec.tables import match_name
from evalspec.vocabulary import meanings

_MOST_LEVELS = 500
_NAME = r"`[^`\n]+`|[^\W\d][\w.]*"
_TYPING = re.compile(r"`[^`\n]*\Z|[\w.]*\Z")
_CLAUSE = re.compile(rf"\b({'|'.join(CLAUSES)})\b")
# A column, and then a place where one of its levels would stand.
_BEFORE_LEVEL = re.compile(
    rf"({_NAME})\s*(?:[=!]?=|in\s*\[[^\]]*|,\s*(?:ref\s*=|levels\s*=[^\]]*))\s*\Z"
)
_ARITHMETIC = ("functions", "summaries", "draws")


class Offer(NamedTuple):
    text: str  # As it is to be written.
    kind: Literal["keyword", "word", "column", "level", "file"]
    meaning: str = ""


def completions(checker: Checker, text: str, offset: int) -> tuple[int, list[Offer]]:
    """Where the word being typed starts, and what may take its place."""
    typed = _statement_before(text, offset)
    code = masked(typed + "\0")
    if code.endswith(" "):  # In a comment.
        return offset, []
    catalog, dataset = _in_force(checker, text, offset)
    if code.endswith("_"):  # In quotes.
        quote = max(typed.rfind('"'), typed.rfind("'"))
        start = offset - len(typed) + quote + 1
        if re.fullmatch(r"data\s+(\S+\s*=\s*)?", typed[:quote]):
            return start, list(_files(checker, typed[quote + 1 :]))
        return start, list(_levels(dataset, typed[:quote], ""))
    word = _TYPING.search(typed[-200:] if typed.count("`") % 2 else code[-201:-1])
    length = len(word[0]) if word else 0
    before = typed[: len(typed) - length]
    offers = [*_levels(dataset, before, '"'), *_offers(masked(before), catalog, dataset)]
    return offset - length, list({offer.text: offer for offer in offers[::-1]}.values())[::-1]


def _statement_before(text: str, offset: int) -> str:
    """The text of the statement that is being typed, up to the place."""
    # The `x` stands for the next letter. A text that is all comment has no statement.
    starts = [each.start for each in chunks(SourceText(text[:offset] + "x"))]
    return text[starts[-1] if starts else 0 : offset]


def _in_force(checker: Checker, text: str, offset: int) -> tuple[Catalog, Dataset | None]:
    catalog = checker.catalog_at(text, offset)
    here = (each.text for each in chunks(SourceText(text)) if each.start <= offset <= each.end)
    using = re.search(r"\busing\s+([\w.]+)", next(here, ""))
    return catalog, (using and catalog.tables.get(using[1])) or catalog.last


def _offers(before: str, catalog: Catalog, dataset: Dataset | None) -> Iterator[Offer]:
    if not before.strip():
        yield from (Offer(word, "keyword", KEYWORDS[word]) for word in statement_words())
        return
    statement, clause = before.split()[0], ["", *_CLAUSE.findall(before)][-1]
    if re.search(r"\bmetric\s*=\s*(\[[^\]]*)?\Z", before):
        yield from _words("metrics")
    elif clause == "with" and re.search(r"(\bwith|,)\s*\Z", before):
        yield from _words("options")
    elif re.search(r"\busing\s+\Z", before):
        yield from (Offer(name, "column", "a table") for name in catalog.tables)
    elif re.search(r"\bas\s+(\{[^}]*)?\Z", before):
        yield from _words("families")
    elif clause == "by" and before.count("(") == before.count(")") and _wants_operand(before):
        yield from _words(*(["schemes"] if statement == "bootstrap" else ["criteria", "metrics"]))
    elif not _wants_operand(before):
        kind = STATEMENTS.get(statement)
        clauses = ("vs",) * (statement == "compare") + (kind.clauses if kind else ("where", "with"))
        yield from (Offer(word, "keyword", KEYWORDS[word]) for word in clauses)
    elif statement == "expect":
        yield from (Offer(n, "word") for kind in STATEMENTS.values() for n in kind.value_names)
    else:
        yield from (Offer(_spelled(name), "column") for name in (dataset.names if dataset else ()))
        yield from (Offer(name, "word", "your own statistic") for name in catalog.statistics)
        if statement == "bootstrap" and not clause:
            yield from _words(*STATEMENTS[statement].vocabularies, "metrics")
        yield from _words(*_ARITHMETIC, *["terms", "procedures", "learners"] * ("~" in before))


def _wants_operand(before: str) -> bool:
    last = re.search(r"([\w.]+|\S)\s*\Z", before[-100:])
    return not last or last[1] in KEYWORDS or last[1] in "+-*/^~:,=<>([{|"


def _words(*vocabularies: str) -> Iterator[Offer]:
    for name in vocabularies:
        yield from (Offer(word, "word", meaning) for word, meaning in meanings()[name].items())


def _spelled(name: str) -> str:
    return name if name.replace(".", "_").isidentifier() else f"`{name}`"


def _files(checker: Checker, typed: str) -> Iterator[Offer]:
    folder = typed[: typed.rfind("/") + 1]
    with suppress(OSError, ValueError):
        for path in sorted((checker.folder / folder).iterdir()):
            if not path.name.startswith(".") and path.suffix != ".eval":
                yield Offer(folder + path.name + "/" * path.is_dir(), "file")


def _levels(dataset: Dataset | None, before: str, quote: str) -> Iterator[Offer]:
    if dataset and (found := _BEFORE_LEVEL.search(before[-400:])):
        with suppress(EvalspecError):
            if name := match_name(found[1].strip("`"), dataset.names):
                levels = View(dataset).value(dataset.column(name)).levels[:_MOST_LEVELS]
                yield from (Offer(f"{quote}{each}{quote}", "level") for each in levels)


def help_on(checker: Checker, text: str, offset: int) -> str | None:
    """Plain text on the word at a place."""
    start = text.rfind("\n", 0, offset) + 1
    names = re.compile(_NAME).finditer(text, start)
    found = next((each for each in names if each.end() >= offset), None)
    if found is None or found.start() > offset:
        return None
    word, dataset = found[0].strip("`"), _in_force(checker, text, offset)[1]
    is_call = text[found.end() :].lstrip().startswith("(")
    with suppress(EvalspecError):
        if dataset and not is_call and (name := match_name(word, dataset.names)):
            return _describe(dataset, name)
    tables = {"keywords": KEYWORDS} | meanings()
    lines = [f"{word} ({kind}): {table[word]}" for kind, table in tables.items() if word in table]
    return "\n".join(lines) or None


def _describe(dataset: Dataset, name: str) -> str:
    is_let = name in dataset.lets or dataset.table is None
    column = View(dataset).value(dataset.column(name)) if is_let else dataset.table.column(name)  # type: ignore[union-attr]
    head = f"{name}: a column of {dataset.name}"
    if column.kind == "text":
        return f"{head}, with the levels {listed(column.levels, most=12)}"
    low, high = np.fmin.reduce(column.values), np.fmax.reduce(column.values)
    is_plain = not is_let and np.isfinite(low) and np.isfinite(high)
    return f"{head}, from {column.spell(low)} to {column.spell(high)}" if is_plain else head
