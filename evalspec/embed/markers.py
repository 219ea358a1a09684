"""What `render --in-place` stores in a page.

Pages outlive releases: every later release must read whatever these patterns accept. They allow
any words after a marker's name, so that a later one can add to what it stores.

    <!-- evalspec:hide
    ```eval hide
    fit y ~ x
    ```
    evalspec:hide -->

    <!-- evalspec:result (written by `evalspec render`; edits here are lost) -->
    …
    <!-- evalspec:end -->

    The slope is <span data-eval="round(estimate, 1)">2.5</span>.

A value is a span and not a pair of comments, because a line that starts with a comment is no
longer read as Markdown.
"""

import re
from html import escape

HIDE = "<!-- evalspec:hide"
UNHIDE = "evalspec:hide -->"
RESULT = "<!-- evalspec:result (written by `evalspec render`; edits here are lost) -->"
END = "<!-- evalspec:end -->"
FIGURE = "<!-- evalspec:figure (written by evalspec, which also replaces and removes it) -->"

IS_HIDE = re.compile(r"<!-- evalspec:hide( [^>]*)?")
IS_UNHIDE = re.compile(r"evalspec:hide( [^>]*)? -->")
IS_RESULT = re.compile(r"<!-- evalspec:result( [^>]*)? -->")
IS_END = re.compile(r"<!-- evalspec:end( [^>]*)? -->")
IS_FIGURE = re.compile(rb"<!-- evalspec:figure( [^>]*)? -->")
VALUE_START = r"""<span\s+data-eval=["']"""
IS_VALUE = re.compile(r"""<span\s+data-eval=(["'])(.*?)\1[^<>]*>[^<]*</span>""", re.DOTALL)


def stored_value(expression: str, markdown: str) -> str:
    quote = "'" if '"' in expression else '"'
    # A bar would end a table's cell, and a backtick start a code span.
    attribute = re.sub(
        f"[{quote}|`]", lambda found: f"&#{ord(found[0])};", escape(expression, False)
    )
    return f"<span data-eval={quote}{attribute}{quote}>{markdown}</span>"
