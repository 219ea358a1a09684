"""However a table was saved, it reads as the clean file does, or the message says why not."""

import gzip

import pytest

from evalspec.errors import EvalspecError

CLEAN = "town,size,cost\nBâle,1.5,1200\nSão Paulo,-2.25,80\nYork,3,\n"
EXPECTED = {
    "town": ["Bâle", "São Paulo", "York"],
    "size": [1.5, -2.25, 3],
    "cost": [1200, 80, None],
}
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SAVINGS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1200", "1.200"),
    "thousands commas": CLEAN.replace("1200", '"1,200"'),
    "Unicode minus": CLEAN.replace("-", "−"),
    "Excel's separator line": "sep=;\n" + GERMAN,
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-16, big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": CLEAN.replace("â", "a\u0302"),
    "gzip": gzip.compress(CLEAN.encode()),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "doubled CR": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "title": "Towns\n" + CLEAN,
    "title with a comma": "Towns, 2020\n\n" + CLEAN,
    "title with many commas": "Towns, their size, their cost, and more\n" + CLEAN,
    "padded title": "Towns,,\n,,\n" + CLEAN,
    "year as title": "2020,,\n" + CLEAN,
    "comments": "# Exported: 2024-01-01\n# By: a, b, c\n" + CLEAN,
    "export details": "Source:,Census,\nYear:,2020,\n\n" + CLEAN,
    "export details without colons": "Source,Census,\nYear,2020,\n,,\n" + CLEAN,
    "group names": "Place,Figures,\n" + CLEAN,
    "title above semicolons": "Towns, 2020\n" + GERMAN,
    "empty rows": "\n" + CLEAN.replace("York", "\n  \n,,\nYork") + ",,\n\n",
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "empty first column": "," + CLEAN.replace("\n", "\n,"),
    "separator after rows only": CLEAN.replace("\n", ",\n").replace("cost,", "cost"),
    "separator after header only": CLEAN.replace("cost", "cost,"),
    "quoted": '"' + CLEAN.rstrip().replace(",", '","').replace("\n", '"\n"') + '"\n',
    "spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": CLEAN.replace(",1200", ', "1,200"'),
    "no-break spaces": CLEAN.replace(" ", "\xa0").replace("80", "80\xa0"),
    "pandas' index": ",town,size,cost\n7,Bâle,1.5,1200\n2,São Paulo,-2.25,80\n4,York,3,\n",
    "pandas' index, saved twice": ",Unnamed: 0,town,size,cost\n"
    "0,7,Bâle,1.5,1200\n1,2,São Paulo,-2.25,80\n2,4,York,3,\n",
    "write.csv": '"","town","size","cost"\n'
    '"7","Bâle",1.5,1200\n"2","São Paulo",-2.25,80\n"4","York",3,NA\n',
    "write.csv2": '"";"town";"size";"cost"\n'
    '"7";"Bâle";1,5;1200\n"2";"São Paulo";-2,25;80\n"4";"York";3;NA\n',
    "write.table": '"town" "size" "cost"\n'
    '"7" "Bâle" 1.5 1200\n"2" "São Paulo" -2.25 80\n"4" "York" 3 NA\n',
    "write.table with decimal commas": '"town" "size" "cost"\n'
    '"7" "Bâle" 1,5 1200\n"2" "São Paulo" -2,25 80\n"4" "York" 3 NA\n',
    "write.table with tabs": "town\tsize\tcost\n"
    "7\tBâle\t1.5\t1200\n2\tSão Paulo\t-2.25\t80\n4\tYork\t3\tNA\n",
    "aligned": ' town         size  cost\n Bâle          1.5  1200\n "São Paulo" -2.25    80\n'
    " York            3    NA\n",
}


@pytest.mark.parametrize("mentioned", [(), ("SIZE", "cost", "other")])
@pytest.mark.parametrize("saving", SAVINGS)
def test_everyday_savings_read_as_the_clean_file(read, contents, saving, mentioned):
    assert contents(read(SAVINGS[saving], mentioned=mentioned)) == EXPECTED


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x\n1\n2\n", {"x": [1, 2]}),
        ("x\n1,5\n2,25\n3\n", {"x": [1.5, 2.25, 3]}),
        ("Weights\n\nx\n1\n2\n", {"x": [1, 2]}),
        ("unit price\n1,25\n", {"unit price": [1.25]}),
        ("daily return\n0.5\n2\n", {"daily return": [0.5, 2]}),
        ("full name\nAda King\nAl Khwarizmi\n", {"full name": ["Ada King", "Al Khwarizmi"]}),
        ('"x"\n"1" 0.5\n"2" 4\n', {"x": [0.5, 4]}),
        ("x\n5,0.5\n3,4\n", {"x": [0.5, 4]}),
        (",x\n5,0.5\n3,4\n", {"x": [0.5, 4]}),
        ("My report\nx,y\n1,2\n3,4\n", {"x": [1, 3], "y": [2, 4]}),
        ("My report\nx, y\n1, 2\n3, 4\n", {"x": [1, 3], "y": [2, 4]}),
        ("My report,\nx,y\n1,2\n3,4\n", {"x": [1, 3], "y": [2, 4]}),
        ("Sales, 2020\n\nx,y\n1,2\n3,4\n", {"x": [1, 3], "y": [2, 4]}),
        ("a,b\nu,v\nw,\n", {"a": ["u", "w"], "b": ["v", None]}),
        ("a,,c\nu,v,w\nx,y,z\n", {"a": ["u", "x"], "column2": ["v", "y"], "c": ["w", "z"]}),
        ("a,,c\nu,v,NA\nx,y,1\n", {"a": ["u", "x"], "column2": ["v", "y"], "c": [None, 1]}),
        ("x,\n1,note\n2,\n", {"x": [1, 2], "column2": ["note", None]}),
        ("land,2019,2020\nA,1,2\n", {"land": ["A"], "2019": [1], "2020": [2]}),
        ("Rain,,\nland,2019,2020\nA,1,2\n", {"land": ["A"], "2019": [1], "2020": [2]}),
        ("0,1\n2.5,3\n", {"0": [2.5], "1": [3]}),
        ("y,400.5,410\n1,2,3\n", {"y": [1], "400.5": [2], "410": [3]}),
        ("# x,y\n1,2\n", {"# x": [1], "y": [2]}),
        ("Age:,Sex:\n1,m\n2,f\n", {"Age:": [1, 2], "Sex:": ["m", "f"]}),
        ("цена;रंग\n1,5;लाल\n", {"цена": [1.5], "रंग": ["लाल"]}),
        ("a, kg;b, cm\n1,5;2,5\n", {"a, kg": [1.5], "b, cm": [2.5]}),
        ("a,b\n1,u;v\n2,u;w\n", {"a": [1, 2], "b": ["u;v", "u;w"]}),
        ('"a\nb",c\n1,"u\r\n""v"""\n', {"a b": [1], "c": ['u\n"v"']}),
        ('a,b\n1,5" pipe\n2,rod\n', {"a": [1, 2], "b": ['5" pipe', "rod"]}),
        ('"a" "b"\n"1" "say \\"hi\\"" 2\n', {"a": ['say "hi"'], "b": [2]}),
        (
            "op,y\nTotal,1\nPartial,5\nTotal,2\n",
            {"op": ["Total", "Partial", "Total"], "y": [1, 5, 2]},
        ),
    ],
)
def test_unusual_but_sound_tables_are_read(read, contents, text, expected):
    assert contents(read(text)) == expected


@pytest.mark.parametrize(
    ("content", "message", "hint"),
    [
        ("", "is empty", "save"),
        ("\ufeff \n,,\n", "is empty", "save"),
        ("a,b\n", "a header but no rows", "save"),
        ("1.5,2\n3,4\n", "no header: line 1", "header = false"),
        (
            "a,b,c\n1,2,3\n\n4,5\n6,7,8\n",
            r"row 2 \(line 4 of .*2 cells, but the header has 3",
            "footer = 2",
        ),
        ("a,b\n1,2,3\n4,5\n6,7\n", r"row 1 \(line 2 of .*3 cells", "quotes"),
        ("a,b\n1,2\n4,5\n6,7,8\n", r"row 3 \(line 4 of .*3 cells", "quotes"),
        ("a,b\n1,2,5\n2,3,7\n", r"row 1 \(line 2 of .*3 cells", "quotes"),
        ("a,b\n1.5,2,3\n2.5,3,7\n", r"row 1 \(line 2 of .*3 cells", "quotes"),
        ("a,b\n1,2,3,4,5\n6,7,8,9,1\n", r"row 1 \(line 2 of .*5 cells", "quotes"),
        ("id,a,b\n1,0.5,1,200\n2,0.7,3,400\n", r"row 1 \(line 2 of .*4 cells", "quotes"),
        ("a,b,c\n1,2\n3,4\n", r"row 1 \(line 2 of .*2 cells", "all its cells"),
        ("a,b,c\n1,2,3\n4,5,6\n7,", r"row 3 \(line 4 of", "truncated"),
        ('a,b\n1,x\n2,"y\n3,z\n', "quote opens in line 3", "truncated"),
        ('a,b\n1,"x\n2,"y"\n3,z\n', "quote opens in line 2", "close it"),
        ('a,b\n1,"x"\n2,"y', "quote opens in line 3", "truncated"),
        ("a,b\n1,2\n\ufeffa,b\n3,4\n", r"header is repeated in row 2 \(line 3", "delete"),
        ("a,b\nu,2\nv,3\nTOTAL:,5\n", r"row 3 \(line 4 .*`TOTAL:`, looks like a total", "drop"),
        ("a,b\nu,2\nv,3\n,5\n", r"row 3 .*looks like a total", "keep"),
        ("a,b,c\n1,2,u\n4,3,v\n5,5,Total\n", r"row 3 .*looks like a total", "keep"),
        ("a,b\nAll,9\nu,2\nv,7\n", r"row 1 .*looks like a total", "keep"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "as a gzip file: Compressed", "again"),
        (CLEAN.encode("utf-16-le"), "is not text in UTF-8", "encoding"),
        (b"%PDF-1.7\n", "is a PDF", "save the table as CSV"),
        ('[{"a": 1, "b": 2},\n{"a": 3, "b": 4}]', "is JSON", "save the table as CSV"),
    ],
)
def test_broken_files_are_refused_with_the_cause_and_the_way_out(read, content, message, hint):
    with pytest.raises(EvalspecError, match=message) as refusal:
        read(content)
    assert hint in refusal.value.hint


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("a,b\nu,2\nv,3\nTotal,5\n", {"totals": "drop"}, {"a": ["u", "v"], "b": [2, 3]}),
        (
            "a,b\nu,2\nv,3\nTotal,5\n",
            {"totals": "keep"},
            {"a": ["u", "v", "Total"], "b": [2, 3, 5]},
        ),
        (
            "a,b\nu,2\nv,3\nNorth total,5\nw,1\nSouth total,1\nGrand total,6\n",
            {"totals": "drop"},
            {"a": ["u", "v", "w"], "b": [2, 3, 1]},
        ),
        ("a,b\n1,2\n\nSource: us\nSee also\n", {"footer": 2.0}, {"a": [1], "b": [2]}),
        ("1.5,2\n3,4\n", {"header": False}, {"column1": [1.5, 3], "column2": [2, 4]}),
        ("u,v\n\na,b\n1,2\n", {"header": 3.0}, {"a": [1], "b": [2]}),
        ("a:b\n1:2\n", {"sep": ":"}, {"a": [1], "b": [2]}),
        ("a,b\tc\n1,5\t2\n", {"sep": "\\t"}, {"a,b": [1.5], "c": [2]}),
        ("名,b\n表,2\n".encode("shift_jis"), {"encoding": "Shift-JIS"}, {"名": ["表"], "b": [2]}),
        ("a,b\nž,2\n".encode("cp1250"), {"encoding": "windows-1250"}, {"a": ["ž"], "b": [2]}),
        (CLEAN.encode("latin-1"), {"encoding": "latin-1"}, EXPECTED),
        (CLEAN.encode("utf-16-le"), {"encoding": "utf-16-le"}, EXPECTED),
        (CLEAN.encode("utf-8-sig"), {"encoding": "utf-8-sig"}, EXPECTED),
    ],
)
def test_an_option_settles_what_the_file_cannot(read, contents, content, options, expected):
    assert contents(read(content, **options)) == expected


def test_the_names_in_the_spec_tell_the_header_from_a_title_as_wide(read):
    assert read("Source,Census\nx,y\n1,2\n3,4\n", mentioned=["Y"]).names == ("x", "y")


def test_a_name_from_the_spec_among_the_levels_does_not_move_the_header(read):
    assert read("a,b\nx,1\nz,2\n", mentioned=["x"]).names == ("a", "b")


def test_skipped_titles_are_noted_and_rows_are_located_by_line(read):
    table = read('Towns\n\na,b\n1,"two\nlines"\n\n2,c\n')

    assert [note.message for note in table.notes("a")] == [
        "The column names are taken from line 3 of t.csv, skipping 1 row above it, from `Towns`."
    ]
    assert table.locate(1) == "row 2 (line 7 of t.csv)"


def test_only_a_column_that_is_used_can_fail(read):
    table = read("a,b,b,c\n1,2,3,4\n2,3,4,inf\n")

    assert list(table.column("a").values) == [1, 2]
    with pytest.raises(EvalspecError, match=r"`b` is repeated in .*, as columns 2 and 3"):
        table.column("b")


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        (",x\n9,1\n4,2\n", ("column1",)),
        ("index,x\n9,1\n4,2\n", ("index",)),
        ("index,x\n101.5,1\n99.2,2\n", ()),
        ("X,Y\n9,1\n4,2\n", ()),
    ],
)
def test_a_saved_index_is_a_row_label_and_a_measurement_is_not(read, text, labels):
    assert read(text).row_labels == labels
