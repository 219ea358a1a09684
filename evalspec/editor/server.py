"""The language server protocol, on pygls."""

import asyncio
import re
from bisect import bisect_right
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path
from pygments.token import Comment, Keyword, Name, Number, Operator, String

from evalspec import __version__
from evalspec.editor.checking import Checker
from evalspec.editor.words import completions, help_on
from evalspec.errors import EvalspecError, Span
from evalspec.plan.rows.catalog import NO_TABLE
from evalspec.report.lexer import EvalspecLexer

_PAUSE = 0.4  # Seconds without a key, before all the rows of a table are consulted.
_TOKENS = {
    Keyword: "keyword",
    Keyword.Constant: "keyword",
    Operator.Word: "keyword",
    Operator: "operator",
    Comment.Single: "comment",
    String: "string",
    Number: "number",
    Name.Builtin: "function",
    Name.Constant: "type",
    Name.Attribute: "parameter",
    Name.Variable: "variable",
    Name: "variable",
}
_LEGEND = list(dict.fromkeys(_TOKENS.values()))
_KINDS = {
    "keyword": types.CompletionItemKind.Keyword,
    "word": types.CompletionItemKind.Function,
    "column": types.CompletionItemKind.Field,
    "level": types.CompletionItemKind.EnumMember,
    "file": types.CompletionItemKind.File,
}

server = LanguageServer(
    "evalspec", __version__, text_document_sync_kind=types.TextDocumentSyncKind.Full
)
_whole_checks = ThreadPoolExecutor(1)


@cache
def _checker(uri: str) -> Checker:
    path = to_fs_path(uri)
    return Checker(Path(path).parent if path else Path())


class _Document:
    """A text, and its offsets as the editor counts them."""

    def __init__(self, uri: str) -> None:
        held = server.workspace.get_text_document(uri)
        self.uri, self.text, self.version = uri, held.source, held.version
        self.checker, self._codec = _checker(uri), held.position_codec
        self._starts = [0, *(each.end() for each in re.finditer(r"\r\n?|\n", self.text))]

    @property
    def is_current(self) -> bool:
        held = server.workspace.text_documents.get(self.uri)
        return held is not None and held.version == self.version

    def position(self, offset: int) -> types.Position:
        line = bisect_right(self._starts, offset) - 1
        before = self.text[self._starts[line] : offset]
        return types.Position(line, self._codec.client_num_units(before))

    def range(self, start: int, end: int) -> types.Range:
        return types.Range(self.position(start), self.position(end))

    def offset(self, position: types.Position) -> int:
        start, end = [*self._starts[position.line :][:2], len(self.text), len(self.text)][:2]
        within = types.Position(0, position.character)
        line = self.text[start:end].rstrip("\r\n") + "\n"
        return start + self._codec.position_from_client_units([line], within).character

    def diagnostic(self, mistake: EvalspecError) -> types.Diagnostic:
        span, levels = mistake.span, types.DiagnosticSeverity
        return types.Diagnostic(
            self.range(span.start, span.end) if span else self.range(0, 0),
            f"{mistake.message}\nhint: {mistake.hint}" if mistake.hint else mistake.message,
            # The table may be meant to come from `--data`.
            levels.Information if mistake.message == NO_TABLE else levels.Error,
            source="evalspec",
        )

    def publish(self, mistakes: list[EvalspecError]) -> None:
        diagnostics = [self.diagnostic(each) for each in mistakes]
        server.text_document_publish_diagnostics(
            types.PublishDiagnosticsParams(self.uri, diagnostics, self.version)
        )


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
@server.feature(types.TEXT_DOCUMENT_DID_SAVE)
async def _check(params: types.DidChangeTextDocumentParams) -> None:
    """A draft at once, and after a pause whatever all the rows have to add."""
    document = _Document(params.text_document.uri)
    drafted = document.checker.draft(document.text)
    document.publish(drafted)
    await asyncio.sleep(_PAUSE)
    if document.is_current:
        found = await asyncio.wrap_future(
            _whole_checks.submit(document.checker.whole, document.text)
        )
        if document.is_current and list(map(str, found)) != list(map(str, drafted)):
            document.publish(found)


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def _close(params: types.DidCloseTextDocumentParams) -> None:
    cleared = types.PublishDiagnosticsParams(params.text_document.uri, [])
    server.text_document_publish_diagnostics(cleared)


@server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(['"', "'", "`", "/"]))
def _complete(params: types.CompletionParams) -> list[types.CompletionItem]:
    document = _Document(params.text_document.uri)
    offset = document.offset(params.position)
    start, offers = completions(document.checker, document.text, offset)
    place, is_quoted = document.range(start, offset), document.text[start:offset].startswith("`")
    return [
        types.CompletionItem(
            offer.text,
            kind=_KINDS[offer.kind],
            detail=offer.meaning or None,
            sort_text=f"{at:05}",
            filter_text=offer.text if is_quoted else offer.text.strip('`"'),
            text_edit=types.TextEdit(place, offer.text),
        )
        for at, offer in enumerate(offers)
    ]


@server.feature(types.TEXT_DOCUMENT_HOVER)
def _hover(params: types.HoverParams) -> types.Hover | None:
    document = _Document(params.text_document.uri)
    text = help_on(document.checker, document.text, document.offset(params.position))
    return types.Hover(types.MarkupContent(types.MarkupKind.PlainText, text)) if text else None


@server.feature(
    types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([types.CodeActionKind.QuickFix])
)
def _fixes(params: types.CodeActionParams) -> list[types.CodeAction]:
    document = _Document(params.text_document.uri)

    def is_on_these_lines(span: Span) -> bool:
        place = document.range(span.start, span.end)
        return (
            place.start.line <= params.range.end.line and place.end.line >= params.range.start.line
        )

    return [
        types.CodeAction(
            f"Write {fix}",
            types.CodeActionKind.QuickFix,
            [document.diagnostic(mistake)],
            edit=types.WorkspaceEdit(
                {document.uri: [types.TextEdit(document.range(span.start, span.end), fix)]}
            ),
        )
        for mistake in document.checker.draft(document.text)
        if (span := mistake.span) and is_on_these_lines(span)
        for fix in document.checker.fixes(document.text, mistake)
    ]


@server.feature(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, types.SemanticTokensLegend(_LEGEND, []))
def _highlight(params: types.SemanticTokensParams) -> types.SemanticTokens:
    document = _Document(params.text_document.uri)
    data, last = [], types.Position(0, 0)
    for offset, token, text in EvalspecLexer().get_tokens_unprocessed(document.text):
        # The protocol has no token of several lines, and counts each from the one before.
        for line in re.finditer(r"[^\r\n]+", text) if token in _TOKENS else ():
            place = document.range(offset + line.start(), offset + line.end())
            down = place.start.line - last.line
            across = place.start.character - (0 if down else last.character)
            length = place.end.character - place.start.character
            data += [down, across, length, _LEGEND.index(_TOKENS[token]), 0]
            last = place.start
    return types.SemanticTokens(data)
