"""Highlighting of specs, for Pygments."""

from collections.abc import Iterator
from functools import cache

from pygments.lexer import RegexLexer
from pygments.token import (
    Comment,
    Keyword,
    Name,
    Number,
    Operator,
    Punctuation,
    String,
    Text,
    Whitespace,
    _TokenType,
)

# A word of several vocabularies takes the last of its tokens.
_TOKENS = {
    "options": Name.Attribute,
    "metrics": Name.Constant,
    "families": Name.Constant,
    "functions": Name.Builtin,
    "terms": Name.Builtin,
    "procedures": Name.Builtin,
    "schemes": Name.Builtin,
    "criteria": Name.Builtin,
    "operators": Operator.Word,
    "clauses": Keyword,
    "statements": Keyword,
}
# Not `\w`, which leaves out the vowel marks of scripts such as Devanagari.
_WORD = r"""[^\s!-/:-@\[-^`{-~]+"""


class EvalspecLexer(RegexLexer):
    name = "evalspec"
    aliases = ["eval", "evalspec"]  # noqa: RUF012
    filenames = ["*.eval"]  # noqa: RUF012

    tokens = {  # noqa: RUF012
        "root": [
            (r"\s+", Whitespace),
            (r"#.*", Comment.Single),
            (r""""[^"]*"|'[^']*'""", String),
            (r"`[^`\n]*`", Name.Variable),
            (r"(\d+(\.\d+)?|\.\d+)([eE][+-]?\d+)?", Number),
            (rf"{_WORD}(\.{_WORD})*", Name),
            (r"\.\.|[-+*/^~:=<>!.]", Operator),
            (r"[()\[\]{},;]", Punctuation),
            (r".", Text),
        ]
    }

    def get_tokens_unprocessed(
        self, text: str, stack: object = ("root",)
    ) -> Iterator[tuple[int, _TokenType, str]]:
        for position, token, word in super().get_tokens_unprocessed(text):
            yield position, _known_words().get(word, Name) if token is Name else token, word


@cache
def _known_words() -> dict[str, _TokenType]:
    # Imported here because Pygments loads every installed lexer, whatever it is to highlight.
    from evalspec.vocabulary import words

    vocabularies = words()
    constants = dict.fromkeys(("true", "false", "TRUE", "FALSE"), Keyword.Constant)
    return {
        word: token for kind, token in _TOKENS.items() for word in vocabularies[kind]
    } | constants
