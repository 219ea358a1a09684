"""Messages for first mistakes, most of which are R's or Python's way of saying something."""

from collections.abc import Sequence

from evalspec.errors import EvalspecError, Span, listed, slip_for, suggest
from evalspec.results.common import Note
from evalspec.syntax import nodes
from evalspec.syntax.nodes import Node
from evalspec.syntax.writing import written
from evalspec.tables import loose

_MOST_COMPARED = 20_000  # Finding the nearest among more levels would take seconds.
_NAMES = {
    "True": "write `true`",
    "False": "write `false`",
    "T": "write `true`",
    "F": "write `false`",
    **dict.fromkeys(
        ["NA", "NaN", "NULL", "null", "None", "np.nan"],
        "`is_missing(x)` tests for a missing value, and `ifelse(condition, NA, x)` makes one",
    ),
}


def unknown_column(name: nodes.Name, table: str, names: Sequence[str]) -> EvalspecError:
    by_key = {loose(each): each for each in names}
    if name.text in _NAMES:
        hint = _NAMES[name.text]
    elif name.text[-1:] in ("²", "³"):
        hint = "write a power as `poly(x, 2)` or `I(x^2)`"
    elif close := slip_for(loose(name.text), by_key):
        hint = f"did you mean `{by_key[close]}`?"
    elif names:
        hint = suggest(name.text, names, "it has")
        before = name.span.source.text[max(0, name.span.start - 9) : name.span.start].rstrip()
        if before.endswith(("==", "!=")):
            hint = f'text goes in quotes: "{name.text}"'
    else:
        hint = f"make it first, as in `let {name.text} = normal(0, 1)`"
    return EvalspecError(f"no column named `{name.text}` in {table}", name.span, hint)


def absent_values(texts: Sequence[str], levels: Sequence[str], span: Span) -> Note | None:
    """For text that a column never holds. One that is off only by its case is an error."""
    known = set(levels)
    if not (absent := [text for text in texts if text not in known]):
        return None
    unnamed = {level.casefold(): level for level in sorted(known.difference(texts))}
    for text in absent:
        if meant := unnamed.get(text.strip().casefold()):
            raise EvalspecError(f"no row has the value `{text}`", span, f"did you mean `{meant}`?")
    values = listed([f"`{text}`" for text in absent], last="or")
    advice = suggest(absent[0], levels[:_MOST_COMPARED], "the values are")
    stop = "" if advice.endswith("?") else "."
    return Note("value-absent", f"No row has the value {values}; {advice}{stop}")


def misplaced(node: Node) -> EvalspecError:
    """For syntax that has no meaning in arithmetic."""
    match node:
        case nodes.Chain(("~=",)):
            hint = "`~=` belongs in `expect`; write `==`, or `!=` for unequal"
        case nodes.Chain():
            hint = "`:` makes an interaction of terms; write `*` for a product, `1..5` for a range"
        case nodes.Dot() | nodes.NameRange():
            hint = "it stands for several columns, which only a formula's terms can take"
        case nodes.Random(bars):
            hint = f"write `or`; `{bars}` makes a random effect among a formula's terms"
        case nodes.Filtered():
            hint = "`where` filters a summary, as in `mean(x where y > 0)`"
        case nodes.Keyword():
            hint = "`==` compares two values"
        case nodes.Formula():
            hint = "a formula belongs after `fit` or `compare`"
        case _:
            hint = "ranges, lists and alternatives make candidates in the formulas of `compare`"
    return EvalspecError(f"`{written(node)[:80]}` has no single value here", node.span, hint)
