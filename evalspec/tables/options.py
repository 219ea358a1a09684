"""The options of `data` that say how a file is to be read."""

import codecs
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from evalspec.errors import EvalspecError, suggest

Given: TypeAlias = str | float | bool | tuple[str | float, ...]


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
    footer: int = 0
    totals: str | None = None
    text: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Option:
    does: str
    takes: str
    read: Callable[[Given], Any]  # None for a value that the option does not take.


def _count(value: Given) -> int | None:
    if isinstance(value, bool | str | tuple) or not 1 <= value < 1e15 or value % 1:
        return None
    return int(value)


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
        "the line that names the columns",
        "a number from 1, or false",
        lambda value: int(value) if isinstance(value, bool) else _count(value),
    ),
    "footer": _Option("how many rows at the end are not data", "a number from 1", _count),
    "totals": _Option(
        "what to do with rows that look like totals", '"drop" or "keep"', _one_of("drop", "keep")
    ),
    "text": _Option("columns to read as text", 'a list such as ["zip"]', _strings),
    "numbers": _Option("columns to read as numbers", 'a list such as ["day"]', _strings),
}

READ_OPTIONS = {name: f"{option.does}: {option.takes}" for name, option in _OPTIONS.items()}


def read_options(given: Mapping[str, Given]) -> ReadOptions:
    """Check the options as a spec wrote them."""
    values = {}
    for name, value in given.items():
        if name not in _OPTIONS:
            raise EvalspecError(f"unknown option `{name}`", hint=suggest(name, _OPTIONS))
        values[name] = _OPTIONS[name].read(value)
        if values[name] is None:
            raise EvalspecError(f"`{name}` cannot be {_written(value)}", hint=READ_OPTIONS[name])
    return ReadOptions(**values)


def _written(value: Given) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_written, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    return f'"{value}"' if isinstance(value, str) else f"{value:.15g}"
