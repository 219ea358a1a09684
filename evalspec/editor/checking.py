"""Plans a spec as it is typed, on tables that are read once. Nothing is ever fitted."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from pathlib import Path

from evalspec.errors import EvalspecError, SourceText, Span
from evalspec.outputs import stamp
from evalspec.plan.rows.catalog import Catalog
from evalspec.session import Session
from evalspec.syntax import nodes, parse_past_mistakes
from evalspec.tables import ReadOptions, Table, read_table

_DRAFT_ROWS = 5_000  # Planning on so many takes a few milliseconds.
_OFFERS_A_FIX = re.compile(r"(did you mean|write) `")


def _read(path: Path, options: ReadOptions, mentioned: frozenset[str]) -> Table:
    held = _shelf(path, options, stamp(path))
    if not held:
        held.append(read_table(path, options, mentioned))
    return held[0]


@lru_cache(maxsize=8)
def _shelf(*_: object) -> list[Table]:
    """Holds a table until its file changes. The names in the spec change with every key."""
    return []


class Checker:
    """For one document. A draft check sees a sample of a large table's rows."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._refuted: set[str] = set()  # What only the sample made look wrong.

    def draft(self, text: str) -> list[EvalspecError]:
        found = self._mistakes(text, _DRAFT_ROWS)
        return [each for each in found if each.message not in self._refuted]

    def whole(self, text: str) -> list[EvalspecError]:
        found, drafted = self._mistakes(text, None), self._mistakes(text, _DRAFT_ROWS)
        self._refuted |= {each.message for each in drafted}
        self._refuted -= {each.message for each in found}
        return found

    def catalog_at(self, text: str, offset: int) -> Catalog:
        """The tables, columns and statistics that the statements above have declared."""
        session = self._session(_DRAFT_ROWS)
        with session, suppress(EvalspecError):
            spec = parse_past_mistakes(SourceText(text))
            above = (
                each
                for each in spec.statements
                if each.span.start < offset
                and not isinstance(each, nodes.Analysis | nodes.Expect | nodes.Broken)
            )
            session.check(replace(spec, statements=tuple(above)))
        return session.catalog

    def fixes(self, text: str, mistake: EvalspecError) -> Iterator[str]:
        """What the hint offers that can be put in the mistake's place, and mends it."""
        span, hint = mistake.span, mistake.hint or ""
        if span is None or not _OFFERS_A_FIX.match(hint):
            return
        for offer in re.findall("`([^`]+)`", hint):
            spellings = [f'"{offer}"'] if span.text[:1] in "\"'" else [offer, f"`{offer}`"]
            yield from islice((new for new in spellings if self._mends(text, span, new)), 1)

    def _mends(self, text: str, span: Span, new: str) -> bool:
        left = self.draft(text[: span.start] + new + text[span.end :])
        places = [each.span for each in left if each.span]
        is_gone = all(
            each.end < span.start or each.start > span.start + len(new) for each in places
        )
        return is_gone and len(left) <= len(self.draft(text))

    def _mistakes(self, text: str, most_rows: int | None) -> list[EvalspecError]:
        try:
            with self._session(most_rows) as session:
                session.check(parse_past_mistakes(SourceText(text)))
        except EvalspecError as error:
            return [error, *error.others]
        return []

    def _session(self, most_rows: int | None) -> Session:
        session = Session(jobs=1, folder=self.folder)
        session.catalog.reader, session.catalog.most_rows = _read, most_rows
        return session
