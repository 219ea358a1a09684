"""Words a syntax error in the author's terms, with the likeliest way out."""

import re

from lark import UnexpectedInput

from evalspec.errors import EvalspecError, Span, listed, slip_for
from evalspec.syntax import foreign
from evalspec.syntax.chunks import unclosed_bracket
from evalspec.syntax.grammar import CLAUSES, OPERATORS, statement_words

# What people bring from R, Python and word processors, by the text at which parsing stops.
_BORROWED_SYNTAX = {
    r"[“”‘’„«»]": "that is a curly quote; use a straight one, \" or '",
    r"[−–—]": "that is a dash; use the plain minus, `-`",
    r"<-": "write `let name = value`",
    r"//": "a comment starts with `#`",
    r"<>": "write `!=`",
    r"%%": "there is no remainder; to pick rows, use `in` or a comparison",
    r"is": "write `is_missing(x)`, or `==` to compare",
    r"of|on": "write `bootstrap mean from x`, and `using NAME` for a table",
    r"if": "write `ifelse(condition, yes, no)`, or `where` to pick rows",
    r"&+": "write `and`",
    r"%>%|\|>": "there are no pipes: `let` makes a column, and `where` picks rows",
    r"::": "leave out the package's name",
    r"\|+": "write `or`",
    r"!(?!=)": "write `not`",
    r"%in%": "write `x in [a, b]`",
    r"%": "write a share as a fraction, such as 0.2; put a name that holds `%` in backticks",
    r"\$": "name the column alone; `using NAME` picks the table",
    r"\[": "name the column alone; `where` picks rows",
    r"not\b": "write `not (x in [a, b])`",
    r"[\"']": "close the quotes",
    r"`": "close the backticks",
}
# The same, by how the statement starts.
_OPENINGS = {
    r"[^\s\"']+\.eval\s*\Z": 'this is the text of a spec; for a file, pass `Path("name.eval")`',
    r"(data\s*(<-|=|\(|:)|(data\s+)?[\w.]+\s*(<-|=)\s*(pd\.)?read|data\s+\w+\s*<-)": (
        'write `data "file.csv"`, or `data NAME = "file.csv"`'
    ),
    r"(set\.|np\.random\.)?seed\b(?!\s+\d)": "write `seed 42`, with a whole number from 0",
    r"(title|section|note)\b(?!\s*[\"'“‘„«])": 'the text follows in quotes: `title "Prices"`',
    r"(\w+\s*(<-|=)\s*)?predict\(": "write `predict using NAME`, below the model",
    r"(\w+\s*(<-|=)\s*)?forecast\(": "write `forecast 12`, below the model",
    r"(library|import|require)\b": "a spec needs no packages: remove the line",
    r"bootstrap\s+[\w.]+\s*~": "write `bootstrap coef from y ~ x`",
    r"((fit|compare)\s+|[\w.]+\s*(<-|=)\s*)?[\w.]*\(\s*[\w.]+\s*~|[\w.]+\s*~"
    r"|(fit|compare)\s+[\"'][^\"']*~": "write `fit y ~ x`, or `fit y ~ x as binomial`",
}
# A line that calls a function, as `m <- lme4::lmer(…)` does, or `fit lmer(y ~ …)`.
_SCRIPT_LINE = re.compile(
    r"(?:(?:fit|compare)\s+(?=[\w.:]+\((?:[^()~]|\([^()]*\))*~)|[\w.]+\s*(?:<-|=)\s*)?"
    r"(?:\w+::)?([\w.]+)\("
)
# The word after a bare `predict`, even on the next line, is read as the first column's name.
_BARE_PREDICT = re.compile(r"(?:^|;)[ \t]*(predict)\b(?:\s|#.*)*+[\w.]*\s*\Z", re.MULTILINE)
PREDICT_FORMS = 'write `predict using NAME`, or values: `predict x = [1, 2], region = "north"`'
_EXPECTED = {
    "RPAR": "`)`",
    "RSQB": "`]`",
    "RBRACE": "`}`",
    "TILDE": "`~`",
    "EQUAL": "`=`",
    "LPAR": "`(`",
    "NAME": "a name",
    "NUMBER": "a number",
    "STRING": "text in quotes",
}
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
# What shows that a bracket should have been closed before it.
_AFTER_BRACKETS = re.compile(rf"[])}};~]|(?:{'|'.join(CLAUSES)})\b")
_IN_FORMULA = re.compile(
    rf"~(?:(?!\b(?:{'|'.join((*CLAUSES, 'let', 'expect'))})\b).)*\Z", re.DOTALL
)
_TOKEN = re.compile(r"<-|<>|//|%%|%in%|%>%|\|>|::|[\w.]+|[=!<>]=|&&|\|\||\S")


def explain(error: UnexpectedInput, chunk: Span) -> EvalspecError:
    """`chunk` is the stretch of text that was parsed."""
    source, text = chunk.source, chunk.source.text
    expected = set(error.interactive_parser.accepts())  # type: ignore[no-untyped-call]
    token = getattr(error, "token", None)
    has_ended = token is not None and token.type == "$END"
    start = chunk.end if has_ended else error.pos_in_stream or 0
    if not text.startswith(("(", '"', "'"), start) and (bare := _BARE_PREDICT.search(text[:start])):
        span = Span(source, *bare.span(1))
        return EvalspecError("`predict` needs rows to predict", span, PREDICT_FORMS)
    stops_short = has_ended or _AFTER_BRACKETS.match(text, start)
    if stops_short and (bracket := unclosed_bracket(chunk, start)):
        hint = _by_opening(bracket) or f"close it with `{_CLOSERS[bracket.text]}`"
        return EvalspecError(f"this `{bracket.text}` is never closed", bracket, hint)
    if token is not None and has_ended:
        span = Span(source, token.start_pos or 0, token.end_pos or 0)
        message = f"nothing follows `{span.text}`, and the statement is unfinished"
        return EvalspecError(message, span, _by_opening(span) or _expecting(expected))

    if start and text[start - 1 : start + 1] in ("<>", "//", "::"):
        start -= 1
    word = _TOKEN.match(text, start)
    span = Span(source, start, word.end() if word else start + 1)
    hint = _by_opening(span) or _way_out(span, expected, text[span.end : chunk.end])
    return EvalspecError(f"unexpected `{span.text[:60]}`", span, hint)


def _by_opening(span: Span) -> str | None:
    text = span.source.text
    start = max(text.rfind(mark, 0, span.start) for mark in "\n;") + 1
    line = text[start : start + 300].lstrip().partition("\n")[0]
    called = _SCRIPT_LINE.match(line)
    if called and (advice := foreign.statement(called[1])):
        return advice
    return next((advice for pattern, advice in _OPENINGS.items() if re.match(pattern, line)), None)


def _way_out(span: Span, expected: set[str], after: str) -> str:
    word, text = span.text, span.source.text
    before = text[: span.start].rstrip(" \t")
    may_end = "_LET" in expected  # Whatever comes before is a whole statement.
    starts_statement = may_end and (not before or before[-1] in "\n;")
    if word in "\"'" and re.search(r"(?<!\w)using\Z", before[-20:]):
        return 'name the table above, as in `data new = "file.csv"`, and write `using new`'
    if word in "\"'" and word in after:
        return _expecting(expected)
    if word in ("|", "||") and _IN_FORMULA.search(before[-2000:]):
        return (
            "a random effect goes in brackets of its own, as in `(1 | g)`; fixed effects are "
            "`+ absorb(g)`, and the terms of extra zeros `+ zero(x)`; in a condition, write `or`"
        )
    for pattern, advice in _BORROWED_SYNTAX.items():
        if re.fullmatch(pattern, word):
            return advice
    if word == "=" and "COMPARISON" in expected:
        if re.search(r"(?<!\w)(fit|compare)\s+[^\s~]+\Z", before[-200:]):
            return "a formula is written `response ~ terms`"
        return "`==` compares two values; options go after `with`"
    if word == "=" and before.endswith(CLAUSES):
        return "remove it: a clause is written as in `by aic` or `as binomial`"
    if word in ("<", ">", "<=", ">=") and "AND" in expected and "COMPARISON" not in expected:
        return "compare two values at a time: `a < b and b < c`"
    if word == "~" and "_VS" in expected:
        return "formulas are separated by `vs`: `compare y ~ a vs y ~ b`"
    if word == "~" and re.search(r"\b(fit|compare|from|vs)\Z", before[-20:]):
        return "a formula is written `response ~ terms`"
    if re.match(r"\s*=(?!=)", after) and "WITH" in expected and not starts_statement:
        return f"options go after `with`: `with {word} = …`"
    if word == "," and re.search(r"\bin\s*\([^()]*\Z", before[-200:]):
        return "a list takes square brackets: `x in [a, b]`"
    if word == "," and may_end and (option := re.match(r"\s*([\w.]+)\s*=(?!=)", after)):
        advice = foreign.option(option[1]) or f"options go after `with`: `with {option[1]} = …`"
        return f"{advice}; no comma comes before a clause"
    if word == "," and may_end:
        return "join terms with `+` and formulas with `vs`; no comma comes before a clause"
    keywords = (statement_words() if may_end else ()) + CLAUSES + OPERATORS
    close = slip_for(word, keywords)
    if close and close != word:
        return f"did you mean `{close}`?" + " Keywords are in lower case" * (word != word.lower())
    if starts_statement and re.match(r"\s*(=(?!=)|<-)", after):
        return f'write `let {word} = …` for a column, or `data {word} = "file"` for a table'
    if starts_statement and (ours := foreign.statement(word)):
        return ours
    if starts_statement:
        return f"a statement starts with {listed(statement_words(), most=20, last='or')}"
    if re.match(r"\w", word) and "PLUS" in expected and "NAME" not in expected and not close:
        return "an operator is missing before it; an unusual name goes in `backticks`"
    if re.search(
        r"\bdata\s+([\w.]+\s*=\s*)?[\w./]+\Z", text[max(0, span.start - 200) : span.start]
    ):
        return "put the file's name in quotes"
    return _expecting(expected)


def _expecting(expected: set[str]) -> str:
    if expected >= {"NAME", "NUMBER", "LPAR"}:
        return "a column, a number or a function should come here"
    if expected == {"EQUAL", "LPAR"}:
        return 'a table is written `data "file.csv"`, with the quotes'
    wanted = [words for terminal, words in _EXPECTED.items() if terminal in expected]
    if "PLUS" in expected and "`(`" in wanted:
        wanted.remove("`(`")
    if not wanted:
        return "a clause or a new statement should come here"
    formula = "; a formula is written `response ~ terms`" if "TILDE" in expected else ""
    return f"{listed(wanted, last='or')} should come here{formula}"
