"""Load a file's bytes, refusing early what would be too large."""

import gzip
import io
from pathlib import Path

from evalspec import limits
from evalspec.errors import EvalspecError

GZIP = b"\x1f\x8b"
_GLANCE = 1 << 20
_CHUNK = 1 << 24
# Tables pack to a fifth or a twentieth of their size. Small files may pack as they like.
_MOST_GROWTH = 200
_FREE_BYTES = 100_000_000


def load(path: Path) -> bytes:
    with path.open("rb") as file:
        head = file.read(_GLANCE)
        if b"\0" not in head and len(head) == _GLANCE:
            _check_cells(head, path.stat().st_size / len(head))
        file.seek(0)
        return file.read()


def unpack(raw: bytes, file: str) -> bytes:
    packed = io.BytesIO(raw)
    chunks: list[bytes] = []
    size = 0
    with gzip.open(packed) as stream:
        while chunk := stream.read(_CHUNK):
            if not chunks and len(chunk) == _CHUNK:
                _check_cells(chunk, len(raw) / packed.tell())
            chunks.append(chunk)
            size += len(chunk)
            check_unpacked(size, packed.tell(), file)
    return b"".join(chunks)


def check_unpacked(size: int, packed_size: int, file: str) -> None:
    if size > max(_FREE_BYTES, _MOST_GROWTH * packed_size):
        raise EvalspecError(
            f"{file} unpacks to over {size:,} bytes, and the limit is {_FREE_BYTES:,} "
            f"or {_MOST_GROWTH} times the packed size",
            hint="if it really is a table, give it as plain CSV or as Parquet",
        )


def _check_cells(head: bytes, heads_in_file: float) -> None:
    """Estimate the cells from the start of the text, since counting them would take long."""
    separators = max(head.count(sign) for sign in (b",", b";", b"\t", b"|"))
    limits.CELLS.check((separators + head.count(b"\n")) * heads_in_file)
