"""The tables of docs/language.md are those of the vocabularies.

To write them again, run `python tests/language/test_reference_page.py`.
"""

import re
from pathlib import Path

from evalspec.vocabulary import meanings

PAGE = Path(__file__).parents[2] / "docs" / "language.md"
TABLE = re.compile(r"<!-- vocabulary: (\w+) -->\n\n?(?:\|.*\n)*")


def cell(text):
    """GitHub and MkDocs agree on a bar in a table only where it is an entity."""
    text = re.sub(r"`([^`]*)`", lambda m: f"<code>{m[1]}</code>" if "|" in m[1] else m[0], text)
    return text.replace("|", "&#124;")


def table_of(marked):
    words = meanings()[marked[1]].items()
    rows = (f"| {cell(f'`{word}`')} | {cell(text)} |\n" for word, text in words)
    return f"<!-- vocabulary: {marked[1]} -->\n\n| name | meaning |\n|---|---|\n{''.join(rows)}"


def test_the_page_lists_every_word_with_its_meaning():
    text = PAGE.read_text(encoding="utf-8")
    assert sorted(TABLE.findall(text)) == sorted(meanings())
    assert TABLE.sub(table_of, text) == text, __doc__


if __name__ == "__main__":
    PAGE.write_text(TABLE.sub(table_of, PAGE.read_text(encoding="utf-8")), encoding="utf-8")
