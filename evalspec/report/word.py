"""Blocks as a Word document, with real tables, numbered captions and figures."""

import io
from collections.abc import Iterable
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, Pt, RGBColor

from evalspec.presentation.blocks import (
    Answer,
    Block,
    Claim,
    Figure,
    Figures,
    Foot,
    Item,
    Methods,
    Notes,
    TableBlock,
    Verdict,
)
from evalspec.presentation.prose import plain, runs
from evalspec.report.drawing import printed

_MARGIN = Inches(0.6)
_ROOM = Inches(8.5) - 2 * _MARGIN
_CHARACTER = Pt(5.6)  # About its width in a table,
_CELL_MARGINS = Pt(16)  # with some to spare, so that no number breaks.
_HEAVY, _LIGHT = 8, 4  # Rules, in eighths of a point.
_PIXELS_PER_INCH = 220


def to_docx(title: str, items: Iterable[Item], foot: Foot) -> bytes:
    writer = _Writer(title)
    for item in items:
        writer.item(item)
    writer.foot(foot)
    file = io.BytesIO()
    writer.document.save(file)
    return file.getvalue()


class _Writer:
    def __init__(self, title: str) -> None:
        self.document: Any = _styled_document()
        self.document.core_properties.title = plain(title)[:255]  # Word's limit.
        self._captions = {"Table": 0, "Figure": 0}
        self._paragraph(title, "Title")

    def item(self, item: Item) -> None:
        if isinstance(item, Answer):
            self._paragraph(item.heading, "Heading 2" if item.in_section else "Heading 1")
            self.document.add_paragraph(
                item.statement, "Spec"
            ).paragraph_format.keep_with_next = True
            for block in item.blocks:
                self._block(block)
        elif isinstance(item, Claim):
            self._paragraph(f"{'✓' if item.holds else '✗'} {item.text}", bold=not item.holds)
        else:
            self._paragraph(item.text, "Heading 1" if item.kind == "section" else None)

    def foot(self, foot: Foot) -> None:
        self._paragraph("To repeat this report", "Heading 1")
        self.document.add_paragraph(foot.spec, "Spec")
        for label, text in foot.facts:
            self._remark(f"{label}:", text)

    def _block(self, block: Block) -> None:
        match block:
            case Verdict():
                for at, sentence in enumerate(block.sentences):
                    self._paragraph(sentence.text, bold=at == 0)
            case Notes():
                for sentence in block.sentences:
                    self._remark("Note.", sentence.text)
            case Methods():
                self._remark("Methods.", block.text)
            case Figures():
                for figure in block.figures:
                    self._figure(figure)
            case TableBlock():
                self._caption("Table", block.caption).paragraph_format.keep_with_next = True
                for at, part in enumerate(block.parts("page")):
                    if at:
                        self._paragraph("", "Table Text")  # Word joins tables that touch.
                    _add_table(self.document, part)
                self._paragraph(" ".join(block.footnotes), "Remark")

    def _paragraph(self, prose: str, style: str | None = None, bold: bool = False) -> Any:
        return _write(self.document.add_paragraph(style=style), prose, bold)

    def _remark(self, lead: str, prose: str) -> None:
        _write(self._paragraph(f"{lead} ", "Remark", bold=True), prose)

    def _caption(self, kind: str, prose: str) -> Any:
        """Its number is a field, so Word renumbers it in the paper that it is pasted into."""
        self._captions[kind] += 1
        paragraph = self._paragraph(f"{kind} ", "Caption")
        field = _child(paragraph._p, "fldSimple", instr=f"SEQ {kind} \\* ARABIC")
        field.append(paragraph.add_run(str(self._captions[kind]))._r)
        return _write(paragraph, f". {prose}")

    def _figure(self, figure: Figure) -> None:
        paragraph = self.document.add_paragraph()
        paragraph.paragraph_format.keep_with_next = True
        image = io.BytesIO(printed(figure.chart, "png", _PIXELS_PER_INCH))
        paragraph.add_run().add_picture(image)._inline.docPr.set("descr", plain(figure.alt))
        self._caption("Figure", figure.caption)


def _styled_document() -> Any:
    document: Any = docx.Document()
    document.core_properties.author = document.core_properties.comments = ""
    for section in document.sections:
        section.left_margin = section.right_margin = _MARGIN
    styles = document.styles
    for name in ("Title", "Heading 1", "Heading 2", "Caption"):
        styles[name].font.color.rgb = RGBColor(0, 0, 0)
    styles["Caption"].font.bold = False
    styles.add_style("Name", WD_STYLE_TYPE.CHARACTER).font.name = "Consolas"
    for name, before, after in (("Spec", 4, 8), ("Remark", 4, 4), ("Table Text", 1.5, 1.5)):
        style = styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        style.base_style, style.font.size = styles["Normal"], Pt(9)
        spacing = style.paragraph_format
        spacing.space_before, spacing.space_after, spacing.line_spacing = Pt(before), Pt(after), 1
    styles["Normal"].font.name = "Times New Roman"  # Every system has one of its widths.
    styles["Spec"].font.name = "Consolas"
    styles["Caption"].paragraph_format.space_before = Pt(10)
    return document


def _write(paragraph: Any, prose: str, bold: bool = False) -> Any:
    for text, is_name in runs(prose):
        paragraph.add_run(text, "Name" if is_name else None).bold = bold or None
    return paragraph


def _add_table(document: Any, part: TableBlock) -> None:
    """Rules above and below the head and at the foot, as journals have them."""
    table = document.add_table(0, 0)
    table.autofit = False
    sides = [True, *(column.role == "text" for column in part.columns)]
    for width in _widths(part, sides):
        table.add_column(width)

    def add_row(texts: list[str], strong: list[bool] | None = None) -> Any:
        row = table.add_row()
        _child(row._tr.get_or_add_trPr(), "cantSplit")
        for at, (cell, text) in enumerate(zip(row.cells, texts, strict=True)):
            paragraph = cell.paragraphs[0]
            paragraph.style = "Table Text"
            paragraph.alignment = WD_ALIGN_PARAGRAPH.LEFT if sides[at] else WD_ALIGN_PARAGRAPH.RIGHT
            paragraph.paragraph_format.keep_with_next = part.is_short
            _write(paragraph, text, bool(strong and strong[at]))
        return row

    head = []
    if any(column.group for column in part.columns):
        head.append(_span_groups(add_row([""] * len(sides)), part))
    head.append(add_row([part.stub, *(column.label for column in part.columns)]))
    for row in head:
        _child(row._tr.get_or_add_trPr(), "tblHeader")  # Repeated on each page.
    for at, row in enumerate(part.rows):
        cells = [column.cells[at] for column in part.columns]
        texts = [f"{row.mark} {row.label}".strip(), *(cell.text + cell.padding for cell in cells)]
        add_row(texts, [row.winner, *(cell.strong for cell in cells)])
    _rule(head[0].cells, "top", _HEAVY)
    _rule(head[-1].cells, "bottom", _LIGHT)
    _rule(table.rows[-1].cells, "bottom", _HEAVY)


def _widths(part: TableBlock, is_text: list[bool]) -> list[int]:
    """Where the page is too narrow, the longest text gives way first, since it can wrap."""
    widths = [_CHARACTER * each + _CELL_MARGINS for each in part.widths]
    longest = max(range(len(widths)), key=lambda at: widths[at] * is_text[at])
    widths[longest] -= min(max(0, sum(widths) - _ROOM), widths[longest] // 4)
    return [min(each, each * _ROOM // sum(widths)) for each in widths]


def _span_groups(row: Any, part: TableBlock) -> Any:
    cells, first = row.cells, 1
    for label, columns in part.groups:
        spanner = cells[first].merge(cells[first + len(columns) - 1])
        _write(spanner.paragraphs[0], label, bold=True).alignment = WD_ALIGN_PARAGRAPH.CENTER
        first += len(columns)
    return row


def _rule(cells: Iterable[Any], side: str, weight: int) -> None:
    for properties in {cell._tc.get_or_add_tcPr() for cell in cells}:
        borders = properties.find(qn("w:tcBorders"))
        borders = _child(properties, "tcBorders") if borders is None else borders
        if borders.find(qn(f"w:{side}")) is None:
            _child(borders, side, val="single", sz=str(weight))


def _child(parent: Any, tag: str, **attributes: str) -> Any:
    """For the few things that python-docx has no method for."""
    element = OxmlElement(f"w:{tag}", {qn(f"w:{key}"): value for key, value in attributes.items()})
    parent.append(element)
    return element
