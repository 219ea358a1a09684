"""Generated tables read back as written, and damaged ones give an EvalspecError or a table.

Set EVALSPEC_EXAMPLES to search for longer.
"""

import csv
import gzip
import io
import os
from functools import cache
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from evalspec.errors import EvalspecError
from evalspec.tables import cells, delimited

quick = settings(
    max_examples=int(os.environ.get("EVALSPEC_EXAMPLES", "100")),
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)

WORDS = ["red", "Zoë", "New York", "a, b", "c;d", 'the "best"', "two\nlines", "€uro", "p|q", "x\ty"]
VALUES = [
    st.floats(-1e9, 1e9).filter(lambda value: value != round(value, 3)),
    st.integers(-(10**6), 10**6),
    st.sampled_from(WORDS),
    st.dates().filter(lambda day: day.year > 999).map(str),
    st.sampled_from(["true", "false"]),
]


@st.composite
def tables(draw):
    rows = draw(st.integers(1, 8))
    kinds = draw(st.lists(st.sampled_from(VALUES), min_size=1, max_size=4))
    # The first column has no gaps, since a row that has nothing is not a row.
    kinds = [kinds[0], *(st.none() | kind for kind in kinds[1:])]
    names = draw(st.permutations(["y", "größe", "unit price", "x.1"]))
    columns = [draw(st.lists(kind, min_size=rows, max_size=rows)) for kind in kinds]
    return dict(zip(names, columns, strict=False))


@st.composite
def savings(draw, table):
    sep, mark = draw(st.sampled_from([",.", ";.", ";,", "\t.", "\t,", "|.", ",,"]))
    text = io.StringIO()
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    line_end = draw(st.sampled_from(["\n", "\r\n"]))
    if len(table) == 1 and isinstance(next(iter(table.values()))[0], str):
        quoting = csv.QUOTE_ALL  # One column does not show its separator.
    writer = csv.writer(text, delimiter=sep, quoting=quoting, lineterminator=line_end)
    if draw(st.booleans()):
        writer.writerows([["Survey"] + [""] * draw(st.sampled_from([0, len(table) - 1])), []])
    writer.writerow(table)
    for row in zip(*table.values(), strict=True):
        writer.writerow(
            str(cell).replace(".", mark) if isinstance(cell, float) else cell for cell in row
        )
    return text.getvalue().encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"])))


PREAMBLES = [
    *[
        "# Exported on 3 May 2020",
        "#",
        "# Terms: see the site, or ask; thanks",
        "Station report",
        "Oxford",
    ],
    *["Values are provisional, and may be revised.", "Height 63 m above the sea", ""],
]
LABEL_ROWS = [
    ["Respondent", "Which colour do you like?", "How much did it weigh?", "Your age"],
    ["", "Response", "Open-Ended Response", "Response"],
    ["", "", "kg", "years"],
    ["(no)", "(name)", "(kg)", "(a)"],
    ["Key", "Colour", "Mass", "Count"],
]


@st.composite
def exports(draw):
    """A table, and a file that has prose above it or labels under its header, with its options."""
    rows = draw(st.integers(4, 12))
    sep = draw(st.sampled_from(",;\t "))

    def column(values):
        return draw(st.lists(values, min_size=rows, max_size=rows))

    table = {
        "id": list(range(11, 11 + rows)),
        "colour": column(st.sampled_from(["red", "blue", "Response"][: 2 + (sep == " ")])),
        "weight": column(st.integers(1, 999).map(lambda tenths: tenths + 0.5)),
        "age": column(st.integers(0, 99) | st.none()),
    }
    table = dict(list(table.items())[: draw(st.integers(3, 4))])
    has_header = draw(st.booleans())
    labels = draw(st.lists(st.sampled_from(LABEL_ROWS), max_size=2 * has_header, unique_by=str))
    if labels and draw(st.booleans()):
        labels.append([f'{{"ImportId":"{name}"}}' for name in table])
    text = io.StringIO()
    prose = PREAMBLES if has_header or sep == " " else PREAMBLES[:5]
    text.writelines(f"{line}\n" for line in draw(st.lists(st.sampled_from(prose), max_size=4)))
    writer = csv.writer(text, delimiter=sep, lineterminator="\n")
    top = [list(table)] * has_header + [row[: len(table)] for row in labels]
    writer.writerows(filter(None, row) if sep == " " else row for row in top)
    for row in zip(*table.values(), strict=True):
        writer.writerow("NA" if cell is None else cell for cell in row)
    if not has_header:
        table = {f"column{at}": values for at, values in enumerate(table.values(), 1)}
    return table, text.getvalue().encode(), {} if has_header else {"header": False}


SCRAPS = [
    *',;\t| "\n\r\0.-%$(#é−\ufeff\x1f',
    *["", '""', "\n\n", ',"', '", "', "NA", "nan", "inf", "1e999", "007", "1,234", "1.234", "+1"],
    *["Total", "sep=;\n", "03/04/2020", "2020-02-30", "2020-01-01T10:00Z", "9" * 20, "9" * 400],
]
OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "sep": st.sampled_from(",; -"),
        "decimal": st.sampled_from(".,"),
        "missing": st.sampled_from([(), ("1", "red"), ("1e999", "")]),
        "dates": st.sampled_from(["dmy", "mdy", "ymd"]),
        "header": st.sampled_from([False, 1.0, 3.0, range(1, 2), range(1, 4)]),
        "flags": st.just(("p", "*", "")),
        "footer": st.just(2.0),
        "totals": st.sampled_from(["drop", "keep"]),
        "numbers": st.just("y"),
    },
)


@st.composite
def damaged(draw, sound):
    raw = draw(sound)
    scraps = st.sampled_from(SCRAPS).map(str.encode)
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, len(raw)))
        scrap = draw(scraps | st.binary(max_size=3))
        cut = draw(st.sampled_from([0, 1, len(scrap), len(scrap), 10, len(raw)]))
        raw = raw[:at] + scrap + raw[at + cut :]
    return raw


@cache
def stored(method):
    days = pd.to_datetime(["2020-01-01", None])
    frame = pd.DataFrame(
        {"y": [1.5, 2], "g": pd.Categorical(["u", "v"]), "s": ["a", "b"], "d": days}
    )
    buffer = io.BytesIO()
    getattr(frame, method)(buffer)
    return buffer.getvalue()


TEXT_FILES = tables().flatmap(savings) | exports().map(lambda export: export[1])
SOUP = st.lists(st.sampled_from([*SCRAPS, *"12ay,,\n\n"]), max_size=30).map("".join).map(str.encode)


def outcome(read, raw, **options):
    """All that can be asked of a file: its columns and notes, or the messages in their place."""
    try:
        table = read(raw, **options)
    except EvalspecError as error:
        return str(error)
    found = [table.names, table.row_labels, [table.locate(row) for row in range(table.rows)]]
    for name in table.names:
        try:
            column = table.column(name)
        except EvalspecError as error:
            found.append(str(error))
            continue
        assert column.values.shape == (table.rows,)
        assert not np.isinf(column.values).any()
        spellings = table.missing_spellings(name, np.arange(table.rows))
        assert bool(spellings) == np.isnan(column.values).any()
        found.append((column.kind, repr(column.values.tolist()), column.levels, table.notes(name)))
    return found


@quick
@given(st.data(), tables())
def test_a_table_reads_back_as_it_was_written(read, contents, data, table):
    assert contents(read(data.draw(savings(table)), mentioned=table)) == table


@quick
@given(exports())
def test_prose_and_labels_are_skipped_with_a_note_or_refused_by_line(read, contents, export):
    table, raw, options = export
    try:
        found = read(raw, mentioned=list(table)[2:3], **options)
    except EvalspecError as error:
        assert "may hold labels" in error.message
        return
    assert contents(found) == table
    written = [line for line in raw.splitlines() if line.strip()]
    if len(written) > found.rows + (not options):
        assert found.notes(found.names[0])


@quick
@given(damaged(TEXT_FILES) | SOUP, OPTIONS, st.sampled_from([(), ("y", "red")]))
def test_damaged_text_gives_a_table_or_a_message(read, raw, options, mentioned):
    assert outcome(read, raw, mentioned=mentioned, **options)


@pytest.mark.parametrize("method", ["to_excel", "to_parquet", "to_feather", "to_stata"])
@quick
@given(st.data())
def test_a_damaged_binary_file_gives_a_table_or_a_message(read, method, data):
    assert outcome(read, data.draw(damaged(st.just(stored(method)))))


@quick
@given(damaged(TEXT_FILES.map(lambda raw: gzip.compress(raw, mtime=0))))
def test_damaged_gzip_gives_a_table_or_a_message(read, raw):
    assert outcome(read, raw)


@quick
@given(
    TEXT_FILES | damaged(TEXT_FILES) | SOUP,
    st.sampled_from([{}, {"decimal": ","}, {"sep": " "}, {"footer": 1.0}]),
)
@example(raw=b'"y","x"\n\xef\xbb\xbf"0","1"\n"0","2"\n', options={})
@example(raw=b'y,x\n "a, ""b""", "c"\n"d, ",e\n', options={})
@example(raw=b'"y"\n"\rred"\n"red"\n', options={})
def test_the_short_ways_through_long_files_change_nothing(read, raw, options):
    with patch.object(cells, "read_plain", return_value=None):
        expected = outcome(read, raw, **options)
    with patch.object(delimited, "_ARROW_FROM", 0):
        assert outcome(read, raw, **options) == expected


@settings(quick, max_examples=quick.max_examples // 2)
@given(TEXT_FILES, st.sampled_from([b"", b"1\n", b'"open', b"\n\n"]), st.integers(0, 1))
def test_finding_the_header_in_the_top_of_a_file_changes_nothing(read, raw, last, footer):
    lines = raw.decode("ascii", "ignore").encode().splitlines(keepends=True)
    raw = b"".join(lines + lines[len(lines) // 2 :] * 500) + last
    expected = outcome(read, raw, footer=float(footer))
    with patch.multiple(delimited, _ARROW_FROM=0, _TOP=len(raw) // 2 - 1):
        assert outcome(read, raw, footer=float(footer)) == expected


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("1,oops\n", r"`oops` in row 20001 \(line 20003 "),
        ("1,inf\n", r"`inf` in row 20001 \(line 20003 "),
        ("1\n", r"row 20001 \(line 20003 .* 1 cell"),
        ('1,"2\n3,4\n', "quote opens in line 20003"),
    ],
)
def test_a_fault_far_down_a_long_file_is_found_at_its_line(read, last, message):
    with pytest.raises(EvalspecError, match=message):
        read("a,b\n1,2\n\n" + "1,2\n" * 19_999 + last).column("b")


def test_a_late_decimal_among_whole_numbers_is_not_rounded(read):
    assert read("a,b\n" + "1,2\n" * 20_000 + "1,2.6\n").column("b").values[-1] == 2.6
