"""Open a local file, tell its format from its bytes, and read it as a table."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evalspec.errors import EvalspecError, suggest
from evalspec.tables.delimited import read_delimited
from evalspec.tables.frames import FrameTable
from evalspec.tables.grid import GridTable
from evalspec.tables.names import loose
from evalspec.tables.options import ReadOptions
from evalspec.tables.sizes import GZIP, load, unpack
from evalspec.tables.table import Table

# Joining a URL to a folder leaves one slash of the two.
_URL = re.compile(r"(?:^|/)(?:https?|ftps?|s3a?|gs|gcs|az|abfss?|hdfs|sftp|file):/", re.IGNORECASE)
_WORKBOOK, _PARQUET, _STATA, _TEXT = "a workbook", "a Parquet file", "a Stata file", "a text file"
_SIGNATURES = {
    _WORKBOOK: rb"PK\x03\x04",
    _PARQUET: rb"PAR1[\x00-\x1f]",
    _STATA: rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\x00",
    "an old Excel file": rb"\xd0\xcf\x11\xe0",
    "an R data file": rb"RD[AX]\d\n|X\n\x00\x00",
    "an SPSS file": rb"\$FL[23]@",
    "an Arrow file": rb"ARROW1\x00",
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
        raw = _load(path)
        sha256 = hashlib.sha256(raw).hexdigest()
        if raw.startswith(GZIP):
            with _as_damage(file, "a gzip file"):
                raw = unpack(raw, file)
        return _read(raw, path, sha256, options, frozenset(map(loose, mentioned)) - {""})
    except MemoryError:
        hint = "use fewer columns, or fewer rows"
        raise EvalspecError(f"{file} does not fit in memory", hint=hint) from None


def _load(path: Path) -> bytes:
    if _URL.search(path.as_posix()):
        message = "`data` reads a local file, never a URL"
        raise EvalspecError(message, hint="download the file, and give its path")
    try:
        if path.is_file():
            return load(path)
        if path.exists():
            what = "a folder" if path.is_dir() else "a device or a pipe"
            raise EvalspecError(f"{path} is {what}", hint="name the file that holds the table")
    except OSError as error:
        raise EvalspecError(f"cannot read {path}: {error.strerror}") from None
    raise EvalspecError(f"no such file: {path}", hint=_nearest(path))


def _nearest(path: Path) -> str:
    try:
        names = sorted(other.name for other in path.parent.iterdir())
    except (OSError, ValueError):
        names = []
    hint = suggest(path.name, names)
    return hint if hint.endswith("?") else "a path is relative to the file that holds the spec"


def _read(
    raw: bytes, path: Path, sha256: str, options: ReadOptions, mentioned: frozenset[str]
) -> Table:
    file = str(path)
    form = next((form for form, start in _SIGNATURES.items() if re.match(start, raw)), _TEXT)
    if form not in (_TEXT, _WORKBOOK, _PARQUET, _STATA):
        hint = "save the table as CSV, TSV, xlsx, Parquet or Stata"
        raise EvalspecError(f"{file} is {form}, which evalspec does not read", hint=hint)
    for option, forms in _ONLY_FOR.items():
        if form not in forms and getattr(options, option) != getattr(ReadOptions, option):
            message = f"`{option}` is for {' or '.join(forms)}, and {file} is {form}"
            raise EvalspecError(message, hint="remove the option")
    if form == _TEXT:
        return GridTable(read_delimited(raw, file, options, mentioned), options, sha256)
    if form == _WORKBOOK:
        from evalspec.tables.workbook import read_workbook

        with _as_damage(file, form):
            grid = read_workbook(raw, file, options, mentioned)
        return GridTable(grid, options, sha256)
    from evalspec.tables.stored import read_parquet, read_stata

    with _as_damage(file, form):
        frame, notes = (read_parquet(raw), ()) if form == _PARQUET else read_stata(raw, path.name)
    return FrameTable(frame, path.name, file, options, sha256, notes)


@contextmanager
def _as_damage(file: str, form: str) -> Iterator[None]:
    """Each library has its own ways to fail on a broken file, down to a panic in Rust."""
    try:
        yield
    except (EvalspecError, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        detail = str(error).partition("\n")[0][:100] or type(error).__name__
        message = f"{file} starts as {form}, but is truncated or damaged ({detail})"
        raise EvalspecError(message, hint="save or copy it again") from None
