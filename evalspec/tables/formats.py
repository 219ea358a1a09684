"""Which cells a workbook shows as percentages. Calamine gives their values alone."""

import re
from collections import defaultdict
from xml.etree import ElementTree
from zipfile import ZipFile

_BUILT_IN_PERCENTAGES = ("9", "10")  # `0%` and `0.00%`.
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')  # A `%` in quotes is only printed, and scales nothing.
_FILLED_CELL = re.compile(rb"<(?:\w+:)?c ([^>]*[^>/])>")
_STYLE, _ADDRESS = re.compile(rb'\bs="(\d+)"'), re.compile(rb'\br="([A-Z]{1,3})(\d{1,9})"')


def column_number(letters: bytes) -> int:
    """1 for `A`, and 27 for `AA`."""
    return sum((code - 64) * 26**power for power, code in enumerate(letters[::-1]))


def percentage_rows(archive: ZipFile, sheet: str) -> dict[int, list[int]]:
    """By the number of a column, the rows in which it shows a percentage."""
    styles, rows = _percentage_styles(archive), defaultdict(list)
    if not styles:
        return {}
    for cell in _FILLED_CELL.finditer(archive.read(_part_of(archive, sheet))):
        style = _STYLE.search(cell[1])
        if style and int(style[1]) in styles and (address := _ADDRESS.search(cell[1])):
            rows[column_number(address[1])].append(int(address[2]))
    return dict(rows)


def _percentage_styles(archive: ZipFile) -> set[int]:
    if "xl/styles.xml" not in archive.namelist():
        return set()
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    formats = {*_BUILT_IN_PERCENTAGES} | {
        each.get("numFmtId")
        for each in styles.iterfind("{*}numFmts/{*}numFmt")
        if "%" in _LITERAL.sub("", each.get("formatCode", ""))
    }
    cell_styles = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
    return {number for number, each in cell_styles if each.get("numFmtId") in formats}


def _part_of(archive: ZipFile, sheet: str) -> str:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    entry = next(each for each in book.iterfind("{*}sheets/{*}sheet") if each.get("name") == sheet)
    key = next(value for name, value in entry.items() if name.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == key)
    return target[1:] if target.startswith("/") else f"xl/{target}"
