"""The grammar as lark reads it, and the keywords that it defines."""

from functools import cache
from importlib.resources import files
from importlib.util import cache_from_source

from lark import Lark

CLAUSES = ("by", "from", "using", "where", "per", "as", "with", "vs")
OPERATORS = ("and", "or", "not", "in")


@cache
def lalr_parser() -> Lark:
    grammar = (files("evalspec.grammars") / "evalspec.lark").read_text(encoding="utf-8")
    # The tables take 70 ms to make. They are kept with this module's bytecode, where that can be
    # written: lark's own choice is a shared directory, from which no pickle should be loaded.
    kept = f"{cache_from_source(__file__)}.lark"
    return Lark(grammar, parser="lalr", start=["spec", "value"], keep_all_tokens=True, cache=kept)


@cache
def statement_words() -> tuple[str, ...]:
    """The words that start a statement.

    Those of analyses come from the grammar and not from their records, so that a syntax error does
    not wait for pandas.
    """
    rules = (rule for rule in lalr_parser().rules if rule.origin.name == "analysis")
    analyses = dict.fromkeys(rule.expansion[0].name.lower() for rule in rules)
    return (
        "title",
        "section",
        "note",
        "seed",
        "data",
        "let",
        "terms",
        "statistic",
        *analyses,
        "expect",
    )
