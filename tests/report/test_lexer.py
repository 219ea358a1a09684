from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.token import Comment, Keyword, Name, Number, Operator, String

from evalspec.report.lexer import EvalspecLexer


def test_pygments_finds_the_lexer():
    found = (
        get_lexer_by_name("eval"),
        get_lexer_by_name("evalspec"),
        get_lexer_for_filename("a.eval"),
    )
    assert {type(each) for each in found} == {EvalspecLexer}


def test_words_are_highlighted_whole_and_nothing_is_lost():
    spec = 'compare "by": fitted ~ poly(Sepal.Length, 1..5) + मूल्य by cv # fit @\n'
    tokens = list(EvalspecLexer().get_tokens(spec))
    kinds = {text: kind for kind, text in tokens}
    assert "".join(text for _, text in tokens) == spec
    assert kinds["compare"] is kinds["by"] is Keyword
    assert kinds["poly"] is kinds["cv"] is Name.Builtin
    assert kinds["fitted"] is kinds["Sepal.Length"] is kinds["मूल्य"] is Name
    assert (kinds["5"], kinds[".."], kinds['"by"']) == (Number, Operator, String)
    assert kinds["# fit @"] is Comment.Single
