"""The tables of docs/language.md are those of the vocabularies.

To write them again, run `python tests/language/test_reference_page.py`.
"""

import re
from pathlib import Path

from evalspec.vocabulary import meanings

PAGE = Path(__file__).parents[2] / "docs" / "language.md"
TABLE = re.compile(r"<!-- vocabulary: (\w+) -->\n\n?(?:\|.*\n)*")


def table_of(marked):
    cells = {word: text.replace("|", "\\|") for word, text in meanings()[marked[1]].items()}
    rows = (f"| `{word}` | {text} |\n" for word, text in cells.items())
    return f"<!-- vocabulary: {marked[1]} -->\n\n| name | meaning |\n|---|---|\n{''.join(rows)}"


def test_the_page_lists_every_word_with_its_meaning():
    text = PAGE.read_text(encoding="utf-8")
    assert sorted(TABLE.findall(text)) == sorted(meanings())
    assert TABLE.sub(table_of, text) == text, __doc__


if __name__ == "__main__":
    PAGE.write_text(TABLE.sub(table_of, PAGE.read_text(encoding="utf-8")), encoding="utf-8")
