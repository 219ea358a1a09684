"""Open a local file, tell its format from its bytes, and read it as a table."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from evalspec.errors import EvalspecError, suggest
from evalspec.spreading import HELPERS
from evalspec.tables.arrow import read_arrow, read_parquet
from evalspec.tables.delimited import read_delimited
from evalspec.tables.grid import GridTable
from evalspec.tables.labelled import read_spss_or_sas, read_stata
from evalspec.tables.names import loose
from evalspec.tables.options import ReadOptions
from evalspec.tables.reading import as_damage
from evalspec.tables.sizes import GZIP, load, unpack
from evalspec.tables.table import Table

# Joining a URL to a folder leaves one slash of the two.
_URL = re.compile(r"(?:^|/)(?:https?|ftps?|s3a?|gs|gcs|az|abfss?|hdfs|sftp|file):/", re.IGNORECASE)
_WORKBOOK, _PARQUET, _STATA, _TEXT = "a workbook", "a Parquet file", "a Stata file", "a text file"
_ARROW, _SPSS, _SAS = "an Arrow file", "an SPSS file", "a SAS file"
_LARGE_BYTES = 20_000_000
_BY_COLUMN = {_PARQUET: read_parquet, _ARROW: read_arrow}
_LABELLED = {_STATA: read_stata, _SPSS: read_spss_or_sas, _SAS: read_spss_or_sas}
_SIGNATURES = {
    _WORKBOOK: rb"PK\x03\x04",
    _PARQUET: rb"PAR1[\x00-\x1f]",
    _STATA: rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\x00",
    _ARROW: rb"ARROW1\x00",
    _SPSS: rb"\$FL[23]@|(?s:.{40})ASCII SPSS PORT FILE",
    _SAS: rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB",
    "an old Excel file": rb"\xd0\xcf\x11\xe0",
    "an R data file": rb"RD[AX]\d\n|X\n\x00\x00",
    "a pickle": rb"\x80[\x02-\x05]",
    "a PDF": rb"%PDF-",
    "a picture": rb"\x89PNG|\xff\xd8\xff",
    "an SQLite database": rb"SQLite format 3",
    "an archive": rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf",
    "a web page or XML": rb"(?i)\s*<(!doctype|html|\?xml)",
    "JSON": rb'\s*(\[\s*)?\{\s*"',
    "a Git LFS pointer": rb"version https://git-lfs",
}
_ONLY_FOR = {
    "sheet": (_WORKBOOK,),
    "flags": (_TEXT, _WORKBOOK),
    "sep": (_TEXT,),
    "encoding": (_TEXT,),
    "header": (_TEXT, _WORKBOOK),
    "footer": (_TEXT, _WORKBOOK),
    "totals": (_TEXT, _WORKBOOK),
}


def read_table(path: Path, options: ReadOptions, mentioned: frozenset[str] = frozenset()) -> Table:
    """The table in a local file. The names `mentioned` in the spec help to find its header."""
    file = str(path)
    try:
        _require_file(path)
        with path.open("rb") as stream:
            form = _form(stream.read(100))
            if form in _BY_COLUMN:  # These stay on the disk, where a column can be read alone.
                stream.seek(0)
                sha256 = hashlib.file_digest(stream, "sha256").hexdigest()
                _check_options(form, file, options)
                with as_damage(file, form):
                    return _BY_COLUMN[form](pa.OSFile(file), file, options, sha256)
        raw = load(path)
        hashed = _hashed(raw)
        if raw.startswith(GZIP):
            with as_damage(file, "a gzip file"):
                raw = unpack(raw, file)
        return _read(raw, file, hashed, options, frozenset(map(loose, mentioned)) - {""})
    except OSError as error:
        raise EvalspecError(f"cannot read {path}: {error.strerror}") from None
    except MemoryError:
        hint = "use fewer columns, or fewer rows"
        raise EvalspecError(f"{file} does not fit in memory", hint=hint) from None


def _require_file(path: Path) -> None:
    if _URL.search(path.as_posix()):
        message = "`data` reads a local file, never a URL"
        raise EvalspecError(message, hint="download the file, and give its path")
    if not path.exists():
        raise EvalspecError(f"no such file: {path}", hint=_nearest(path))
    if not path.is_file():
        what = "a folder" if path.is_dir() else "a device or a pipe"
        raise EvalspecError(f"{path} is {what}", hint="name the file that holds the table")


def _nearest(path: Path) -> str:
    try:
        names = sorted(other.name for other in path.parent.iterdir())
    except (OSError, ValueError):
        names = []
    hint = suggest(path.name, names)
    return hint if hint.endswith("?") else "a path is relative to the file that holds the spec"


def _form(raw: bytes) -> str:
    return next((form for form, start in _SIGNATURES.items() if re.match(start, raw)), _TEXT)


def _check_options(form: str, file: str, options: ReadOptions) -> None:
    for option, forms in _ONLY_FOR.items():
        if form not in forms and getattr(options, option) != getattr(ReadOptions, option):
            message = f"`{option}` is for {' or '.join(forms)}, and {file} is {form}"
            raise EvalspecError(message, hint="remove the option")


def _hashed(raw: bytes) -> Iterator[str]:
    """Gives their SHA-256 once. A large file's is found on another core, while it is read."""
    share = HELPERS.get() if len(raw) > _LARGE_BYTES else map
    return iter(share(lambda _: hashlib.sha256(raw).hexdigest(), [slice(None)]))


def _read(
    raw: bytes, file: str, hashed: Iterator[str], options: ReadOptions, mentioned: frozenset[str]
) -> Table:
    form = _form(raw)
    if form not in (_TEXT, _WORKBOOK, *_BY_COLUMN, *_LABELLED):
        hint = "save the table as CSV, TSV, xlsx or Parquet"
        raise EvalspecError(f"{file} is {form}, which evalspec does not read", hint=hint)
    _check_options(form, file, options)
    if form == _TEXT:
        return GridTable(read_delimited(raw, file, options, mentioned), options, next(hashed))
    sha256 = next(hashed)
    with as_damage(file, form):
        if form in _BY_COLUMN:
            return _BY_COLUMN[form](pa.BufferReader(raw), file, options, sha256)
        if form in _LABELLED:
            return _LABELLED[form](raw, file, options, sha256)
        from evalspec.tables.workbook import read_workbook

        grid = read_workbook(raw, file, options, mentioned)
    return GridTable(grid, options, sha256)
