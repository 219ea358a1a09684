"""Text as LaTeX must have it. Nothing here needs a package, so a table can be pasted anywhere."""

import re
import unicodedata

from markupsafe import Markup

from evalspec.presentation.blocks import Cell
from evalspec.presentation.prose import pieces, plain, runs

_ASCII = {char: f"\\{char}" for char in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "'": r"\textquotesingle{}",
    '"': r"{\char34}",
    # After `\\` or a rule, a bare one of these would be read as an option.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}
_SIGNS = {
    "−": "-",
    "±": r"\pm",
    "×": r"\times",
    "≤": r"\leq",
    "≥": r"\geq",
    "≈": r"\approx",
    "≠": r"\neq",
    "∞": r"\infty",
    "→": r"\rightarrow",
    "★": r"\star",
    "◇": r"\diamond",
    "✓": r"\surd",
    "✗": r"\times",
    "√": r"\surd",
    "ς": r"\varsigma",
    "ο": "o",
}
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"
_LIKE_LATIN = dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧ", "ABEZHIKMNOPTX", strict=True))
_SPACES = {"\u2007": r"\phantom{0}", "\u2008": r"\phantom{.}", "\u00a0": "~"}
_UNUSUAL = re.compile(r"[^\x00-\u017f\u2010-\u20ac]")
_STAND_IN = len("[U+0000]")
_LIGATURE = re.compile(r"([-,])(?=\1)")  # TeX would set `--` as a dash.


def _greek(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    return "\\" + (name.capitalize() if letter.isupper() else name)


_MATH = _SIGNS | {letter: _greek(letter) for letter in _GREEK}
_MATH |= {
    unicodedata.normalize("NFC", f"{vowel}\u0301"): rf"\acute{{{_MATH[vowel]}}}"
    for vowel in "αεηιουω"
}
_TABLE = str.maketrans(
    _ASCII | _LIKE_LATIN | _SPACES | {char: f"${math}$" for char, math in _MATH.items()}
)


def escaped(value: object) -> Markup:
    if isinstance(value, Markup):
        return value
    parts = (_code(text) if is_name else _text(text) for text, is_name in runs(str(value)))
    return Markup("".join(parts))


def _text(text: str) -> str:
    return _LIGATURE.sub(r"\1{}", unicodedata.normalize("NFC", text).translate(_TABLE))


def _code(name: str) -> str:
    return r"\texttt{" + r"\allowbreak{}".join(map(_text, pieces(name))) + "}"


def braced(value: object) -> Markup:
    """An argument of a command. Braces beside Jinja2's own are hard to read."""
    return Markup(f"{{{escaped(value)}}}")


def wrapped(prose: str, characters: int) -> Markup:
    """A table's cell, which takes several lines if it is longer than so many characters."""
    text = plain(prose)
    if len(text) + _STAND_IN * len(_UNUSUAL.findall(text.translate(_TABLE))) <= characters:
        return escaped(prose)
    box = rf"\parbox[t]{{{0.53 * characters:.0f}em}}"
    return Markup(rf"{box}{{\raggedright {escaped(prose)}\strut}}")


def figure_in(cell: Cell) -> Markup:
    text = rf"\textbf{braced(cell.text)}" if cell.strong else escaped(cell.text)
    return Markup(f"{text}{escaped(cell.padding)}")


def listing(code: str) -> Markup:
    """Lines of a spec. A `verbatim` could be closed by the text inside it."""
    lines = (
        r"\mbox{}" + "~" * (len(line) - len(line.lstrip())) + _code(line.lstrip())
        for line in code.split("\n")
    )
    return Markup("\\\\\n".join(lines))


def stand_ins(document: str) -> Markup:
    """A line for each unusual character: where pdfLaTeX has no glyph, it shows the code point."""
    lines = (
        rf"  \ifcsname u8:\detokenize{{{char}}}\endcsname\else"
        rf"\DeclareUnicodeCharacter{{{ord(char):04X}}}{{[U+{ord(char):04X}]\allowbreak}}\fi"
        for char in sorted(set(document))
        if not char.isascii()
    )
    return Markup("".join(f"{line}\n" for line in lines))
