"""The options of `data` that say how a file is to be read."""

import codecs
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from evalspec.errors import EvalspecError, suggest, visible

LONGEST_RANGE = 1000  # Of codes, as in `missing = 97..99`.
Given: TypeAlias = str | float | bool | range | tuple[str | float, ...]


@dataclass(frozen=True)
class ReadOptions:
    """None leaves the choice to the file."""

    sheet: str | int | None = None  # A number counts from 1.
    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    missing: tuple[str, ...] | None = None
    dates: str | None = None
    header: int | None = None  # The line that has the names, or 0 if none has.
    last_label: int | None = None  # The 3 of `header = 1..3`.
    footer: int = 0
    totals: str | None = None
    text: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    last_year: int | None = None
    # Whether `data` has a `with` already, and so cannot take another.
    has_clause: bool = field(default=False, compare=False)

    def way_out(self, setting: str) -> str:
        """How to give `data` one more option, in words that can be pasted."""
        if self.has_clause:
            return f"set `{setting}` in the `with` of `data`"
        return f"add `with {setting}` to `data`"


@dataclass(frozen=True)
class _Option:
    does: str
    takes: str
    read: Callable[[Given], Any]  # None for a value that the option does not take.


def _count(value: Given) -> int | None:
    if isinstance(value, bool | str | tuple | range) or not 1 <= value < 1e15 or value % 1:
        return None
    return int(value)


def _header(value: Given) -> int | range | None:
    if isinstance(value, range):
        return value if 1 <= value.start < value.stop < 1e15 else None
    return int(value) if isinstance(value, bool) else _count(value)


def _year(value: Given) -> int | None:
    year = _count(value)
    return year if year and 1000 <= year <= 9999 else None


def _separator(value: Given) -> str | None:
    # Strings have no escapes, so a tab arrives as a backslash and a `t`.
    if value in ("\\t", "tab", "\t"):
        return "\t"
    usable = isinstance(value, str) and len(value) == 1 and " " <= value <= "~"
    return str(value) if usable and value != '"' and not str(value).isalnum() else None


def _encoding(value: Given) -> str | None:
    try:
        "a".encode(str(value))
    except (LookupError, ValueError):
        return None
    return codecs.lookup(value).name.removesuffix("-sig") if isinstance(value, str) else None


def _strings(value: Given) -> tuple[str, ...] | None:
    if isinstance(value, range):
        return tuple(map(str, value)) if 0 < value.stop - value.start <= LONGEST_RANGE else None
    items = value if isinstance(value, tuple) else (value,)
    if any(isinstance(item, bool) for item in items):
        return None
    return tuple(item.strip() if isinstance(item, str) else f"{item:.15g}" for item in items)


def _one_of(*choices: str) -> Callable[[Given], Given | None]:
    return lambda value: value if value in choices else None


_OPTIONS = {
    "sheet": _Option(
        "the sheet of a workbook",
        "a name in quotes, or a number from 1",
        lambda value: value if isinstance(value, str) else _count(value),
    ),
    "sep": _Option(
        "what separates the cells", 'one sign, such as ",", ";", "|" or " ", or "tab"', _separator
    ),
    "decimal": _Option("the decimal mark", '"." or ","', _one_of(".", ",")),
    "encoding": _Option(
        "the encoding of a text file", 'a name such as "utf-8" or "shift_jis"', _encoding
    ),
    "missing": _Option(
        "what marks a missing value, in place of NA, N/A, NaN, null and ?",
        'a list such as ["-999", "."]',
        _strings,
    ),
    "dates": _Option(
        "the order of day, month and year", '"dmy", "mdy" or "ymd"', _one_of("dmy", "mdy", "ymd")
    ),
    "header": _Option(
        "the line that names the columns, and any lines of labels under it",
        "a number from 1, a range such as 1..3, or false",
        _header,
    ),
    "footer": _Option("how many rows at the end are not data", "a number from 1", _count),
    "totals": _Option(
        "what to do with rows that look like totals", '"drop" or "keep"', _one_of("drop", "keep")
    ),
    "text": _Option("columns to read as text", 'a list such as ["zip"]', _strings),
    "numbers": _Option("columns to read as numbers", 'a list such as ["day"]', _strings),
    "flags": _Option("marks after numbers, to be ignored", 'a list such as ["p", "*"]', _strings),
    "last_year": _Option("the latest year that two digits can mean", "a year such as 2060", _year),
}

READ_OPTIONS = {name: f"{option.does}: {option.takes}" for name, option in _OPTIONS.items()}


def read_options(given: Mapping[str, Given], has_clause: bool = False) -> ReadOptions:
    """Check the options as a spec wrote them."""
    values = {}
    for name, value in given.items():
        if name not in _OPTIONS:
            raise EvalspecError(f"unknown option `{name}`", hint=suggest(name, _OPTIONS))
        values[name] = _OPTIONS[name].read(value)
        if values[name] is None:
            raise EvalspecError(f"`{name}` cannot be {_written(value)}", hint=READ_OPTIONS[name])
    if isinstance(lines := values.get("header"), range):
        values |= {"header": lines[0], "last_label": lines[-1]}
    return ReadOptions(**values, has_clause=has_clause or bool(given))


def list_setting(option: str, items: Iterable[str]) -> str | None:
    """`option = [...]` as a spec writes it; None if a string cannot hold one of the items."""
    items = list(dict.fromkeys(items))
    if any(visible(item) != item or ('"' in item and "'" in item) for item in items):
        return None
    return f"{option} = {_written(tuple(items))}"


def _written(value: Given) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_written, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, range):
        return f"{value.start}..{value.stop - 1}"
    if isinstance(value, str):
        return f"'{value}'" if '"' in value else f'"{value}"'
    return f"{value:.15g}"
