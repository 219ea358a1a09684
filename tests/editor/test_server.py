"""The language server, through a real client."""

import sys

import numpy as np
import pandas as pd
import pytest
import pytest_lsp
from lsprotocol import types
from pytest_lsp import ClientServerConfig, LanguageClient, client_capabilities

pytestmark = pytest.mark.asyncio(loop_scope="module")


@pytest_lsp.fixture(
    scope="module",
    loop_scope="module",
    config=ClientServerConfig([sys.executable, "-m", "evalspec", "lsp"]),
)
async def client(lsp_client: LanguageClient):
    capabilities = client_capabilities("visual-studio-code")
    await lsp_client.initialize_session(types.InitializeParams(capabilities))
    yield
    await lsp_client.shutdown_session()


@pytest.fixture
def edit(client, tmp_path):
    """Opens a spec beside a table. `@` marks the cursor."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"price": rng.normal(size=40), "city mpg": rng.normal(size=40)})
    table.assign(origin=["EU", "US"] * 20).to_csv(tmp_path / "cars.csv", index=False)

    async def opened(text, head='data "cars.csv"\n'):
        uri, before = (tmp_path / "a.eval").as_uri(), (head + text).partition("@")[0]
        item = types.TextDocumentItem(uri, "eval", 1, head + text.replace("@", ""))
        client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        while uri not in client.diagnostics:
            await client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        cursor = types.Position(before.count("\n"), len(before.rpartition("\n")[2]))
        return types.TextDocumentIdentifier(uri), cursor

    return opened


async def test_each_mistake_is_marked_where_it_is(client, edit):
    document, _ = await edit('note "😀"; fit price ~ orign\nfit price ~ log(price')
    first, second = client.diagnostics[document.uri]
    assert (first.range.start, first.range.end) == (types.Position(1, 23), types.Position(1, 28))
    assert "did you mean `origin`" in first.message
    assert second.range.start == types.Position(2, 15)


async def test_a_level_that_the_sample_lacks_is_no_mistake_once_all_rows_are_seen(
    client, edit, tmp_path
):
    levels = ["rare" if row == 1 else "ab"[row % 3 % 2] for row in range(20_000)]
    pd.DataFrame({"y": np.arange(20_000) % 7, "g": levels}).to_csv(
        tmp_path / "big.csv", index=False
    )
    document, _ = await edit('fit y ~ factor(g, ref = "rare")', 'data "big.csv"\n')
    while client.diagnostics[document.uri]:
        await client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
    assert not client.diagnostics[document.uri]


@pytest.mark.parametrize(
    ("text", "offered", "absent"),
    [
        ("com@", "compare", "price"),
        ("let cost = 2 * price\nfit price ~ poly(c@", "cost", "aic"),
        ("fit price ~ @", "`city mpg`", "binomial"),
        ("fit price ~ origin @", "where", "price"),
        ("fit price ~ origin as @", "poisson", "price"),
        ("compare price ~ origin\n  by aic, @", "cv", "price"),
        ("compare price ~ origin by cv(metric = m@)", "mae", "cv"),
        ("fit price ~ origin with @", "group", "price"),
        ('fit price ~ 1 where origin == "@', "EU", "price"),
        ('fit price ~ 1 where origin in ["EU", @]', '"US"', "compare"),
        ('data other = "c@', "cars.csv", "compare"),
    ],
)
async def test_completion_suits_the_place(client, edit, text, offered, absent):
    items = await client.text_document_completion_async(types.CompletionParams(*await edit(text)))
    labels = [item.label for item in items]
    assert offered in labels
    assert absent not in labels


@pytest.mark.parametrize(
    ("text", "said"), [("fit price ~ ori@gin", "EU and US"), ("fit price ~ las@so(.)", "shrinks")]
)
async def test_hover_explains_a_column_or_a_word(client, edit, text, said):
    hover = await client.text_document_hover_async(types.HoverParams(*await edit(text)))
    assert said in hover.contents.value


@pytest.mark.parametrize(
    ("text", "fixes"),
    [
        ("fit price ~ citympgg@", ["`city mpg`"]),
        ("fit price ~ 1 where price > 0 & price < 1@", ["and"]),
        ("fit price ~ lm(origin)@", []),
    ],
)
async def test_a_hint_is_an_action_only_where_it_mends_the_mistake(client, edit, text, fixes):
    document, cursor = await edit(text)
    params = types.CodeActionParams(
        document, types.Range(cursor, cursor), types.CodeActionContext([])
    )
    actions = await client.text_document_code_action_async(params)
    assert [each.edit.changes[document.uri][0].new_text for each in actions] == fixes


async def test_highlighting_gives_each_token_its_place(client, edit):
    document, _ = await edit('fit y ~ log(x) # why\nnote "a\nb"', head="")
    tokens = await client.text_document_semantic_tokens_full_async(
        types.SemanticTokensParams(document)
    )
    places = np.reshape(tokens.data, (-1, 5))[:, :3].tolist()
    assert places[:6] == [[0, 0, 3], [0, 4, 1], [0, 2, 1], [0, 2, 3], [0, 4, 1], [0, 3, 5]]
    assert places[6:] == [[1, 0, 4], [0, 5, 2], [1, 0, 2]]
