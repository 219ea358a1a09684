"""Finding blocks and storing results, with a stand-in for what the blocks compute."""

import re
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from evalspec import EvalspecError
from evalspec.embed import rewrite
from evalspec.embed.page import Block, PageRun, Value
from evalspec.embed.scan import scan

BLOCK = "```eval\nfit y ~ x\n```\n"
RESULT = "**won**\n\n| a |\n|---|\n| `eval not me` |\n"
github = MarkdownIt("commonmark").enable("table").render


def ran(text, value="4.5"):
    page = scan(text, "page.md")
    report = SimpleNamespace(markdown_fragment=lambda link: RESULT)
    blocks = [p for p in page.parts if isinstance(p, Block) and p.mode != "norun"]
    values = [p for p in page.parts if isinstance(p, Value)]
    return page, PageRun(dict.fromkeys(blocks, report), dict.fromkeys(values, value)), str


def stored(text, value="4.5"):
    return rewrite.in_place(*ran(text, value))


def found(text):
    return [part.source.text for part in scan(text, "page.md").parts]


@pytest.mark.parametrize(
    "text",
    [
        BLOCK,
        "~~~~ eval\nfit y ~ x\n~~~~~",
        '```eval title="a b"\nfit y ~ x\n```\n',
        "- item\n\n  ```eval\n  fit y ~ x\n  ```\n",
        "1. ```eval\n   fit y ~ x\n   ```\n2. next\n",
        "> - ```eval hide\n>   fit y ~ x\n>   ```\n> text\n",
        "-\titem\n\n\t```eval\n\tfit y ~ x\n\t```\n",
        '!!! note "Title"\n\n    ```eval\n    fit y ~ x\n    ```\n\nafter\n',
        '=== "Tab"\n    ```eval\n    fit y ~ x\n    ```\n',
        f"````{{note}}\n{BLOCK}````\n",
        f"---\ntitle: '`eval cv`'\n---\n{BLOCK}",
        "text\n```eval\u00a0hide\r\nfit y ~ x\r\n```\r\ntext",
    ],
)
def test_a_block_is_found_wherever_markdown_allows_one_and_again_once_rendered(text):
    once = stored(text)

    assert found(text) == found(once) == ["fit y ~ x\n"]
    assert once.count("**won**") == 1
    assert stored(once) == once


@pytest.mark.parametrize(
    "text",
    [
        f"````markdown\n{BLOCK}`eval cv`\n````\n",
        f"~~~\n{BLOCK}<!-- evalspec:result -->\n<!-- evalspec:end -->\n~~~\n",
        "text\n\n    ```eval\n    fit y ~ x\n    ```\n",
        f"<!--\n{BLOCK}-->\n",
        "```evaluate\nx\n```\n```{eval-rst}\nx\n```\n",
        "Start it with `eval $(ssh-agent)`.\n",
        "```eval norun\nnot even a spec\n```\n",
    ],
)
def test_what_is_only_quoted_is_left_alone(text):
    assert stored(text) == text


def test_inline_values_are_told_from_code_that_only_looks_like_one():
    text = BLOCK + (
        "`eval a` and ``eval se(`b c`)``, not `` `eval no` ``, \\`eval no\\`, `x`eval no,\n"
        "`eval`, `eval hide` or `evaluate no`.\n\n> over `eval two\n> lines`\n\n"
        '| h |\n|---|\n| `eval cv("a\\|b") < 1` |\n\n## `eval rows_used` rows\n'
    )
    expected = ["a", "se(`b c`)", "two lines", 'cv("a|b") < 1', "rows_used"]

    assert found(text)[1:] == found(stored(text))[1:] == expected


def test_a_value_that_starts_a_line_leaves_the_line_markdown():
    assert "4.5</span> is <em>low</em>" in github(stored(BLOCK + "`eval cv` is *low*"))


def test_a_value_stays_text():
    html = github(stored(BLOCK + "`eval best`", "<b> *a* _b_ [c](d) `e` | $f$ </span>"))

    assert "&lt;b&gt; *a* _b_ [c](d) `e` | $f$ &lt;/span&gt;</span>" in html


def test_a_page_in_the_first_releases_stored_format_is_read():
    page = (
        "<!-- evalspec:hide\n```eval hide\nfit y ~ x\n```\nevalspec:hide -->\n\n"
        "<!-- evalspec:result (written by `evalspec render`; edits here are lost) -->\n\n"
        "OLD\n\n<!-- evalspec:end -->\n\nIt is <span data-eval='se(\"x\") &lt; 1'>OLD</span>.\n"
    )

    assert found(page) == ["fit y ~ x\n", 'se("x") < 1']
    assert stored(page) == page.replace("OLD\n", RESULT).replace("OLD", "4.5")


def test_a_hidden_block_is_not_displayed_until_it_is_unhidden():
    hidden = stored(BLOCK.replace("eval", "eval hide"))

    assert "fit y" not in re.sub("<!--.*?-->", "", github(hidden), flags=re.DOTALL)
    assert stored(hidden.replace("```eval hide", "```eval")) == stored(BLOCK)


def test_a_result_follows_its_block_and_goes_with_it():
    once = stored(BLOCK)

    assert stored(once.replace("```eval", "```eval norun")) == BLOCK.replace("eval", "eval norun")
    assert stored(once.replace(BLOCK, "mine\n")) == "mine\n\n"
    moved = stored(once.replace(BLOCK, BLOCK + "mine\n"))
    assert moved.count("won") == 1
    assert moved.index("won") < moved.index("mine")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{BLOCK}<!-- evalspec:result -->\nmine\n{stored(BLOCK)}", "4:1: .* has no end"),
        ("text\n\n```eval\nfit y ~ x", "3:1: .* never closed"),
        ("> ```eval\n> fit y ~ x\n\ntext", "1:1: .* never closed"),
        ("text\n    ```eval\n    fit y ~ x\n    ```\n", "2:5: .* part of a sentence"),
        ("```eval hdie\n```\n", "did you mean `hide`"),
        ("> ```eval hide\n> # a --> b\n> ```\n", "2:7: .* `-->` would end"),
        ('a <span data-eval="cv">4.5', "1:1: .* damaged"),
    ],
)
def test_a_damaged_page_is_refused_with_its_line(text, message):
    with pytest.raises(EvalspecError, match=message):
        stored(text)


PIECES = [
    *(BLOCK, "text `eval cv`\n", "\n", "# head\n", "trailing  \n", "\x0c\u2028é\n", "---\n"),
    *("- ```eval hide\n  fit y ~ x\n  ```\n", "> ```eval\n> fit y ~ x\n> ```\n", "> quote\n"),
    *("- item\n", f"````\n{BLOCK}````\n", "!!! note\n", "\n    ```eval\n    fit y ~ x\n    ```\n"),
]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=8), st.sampled_from(["\n", "\r\n", "\r"]))
def test_rendering_only_adds_to_a_page_and_only_once(pieces, newline):
    text = "".join(pieces).replace("\n", newline)

    once = stored(text)

    assert stored(once) == once
    assert found(once) == found(text)
    assert set(re.findall(r"\r\n|\r|\n", once)) <= {newline}
    rest = iter(re.sub(r'<span data-eval="cv">4.5</span>', "`eval cv`", once))
    assert all(character in rest for character in text)
    assert rewrite.for_myst(scan(once, "")).count(newline) == once.count(newline)
