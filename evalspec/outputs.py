"""Files that are written whole or not at all, and never over an input."""

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from evalspec.errors import EvalspecError


def check_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work, a path that cannot be written or that is one of the inputs."""
    with _reporting(path):
        target = Path(os.path.realpath(path))
        if any(_same_file(target, each) for each in inputs):
            raise _refusal(path, "it is one of the inputs", "choose another name")
        if not target.parent.is_dir():
            raise _refusal(path, f"there is no folder `{path.parent}`", "create it first")
        if target.exists() and not target.is_file():
            raise _refusal(path, "it is not an ordinary file", "choose another name")
        if target.exists() and not os.access(target, os.W_OK):
            raise _refusal(path, "it is read-only", "choose another name, or allow writing to it")
        draft = _draft_for(target)
        draft.touch(exist_ok=False)
        draft.unlink()


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Replace the files, in order, once all are safely on disk. An unchanged one is not touched.

    A replaced file keeps its permissions, and a symbolic link stays one.
    """
    drafts: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            with _reporting(path):
                target = Path(os.path.realpath(path))
                if not _holds(target, content):
                    drafts[target] = _draft_for(target)
                    _write_draft(drafts[target], target, content)
        for target, draft in drafts.items():
            with _reporting(target):
                draft.replace(target)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


def stamp(path: Path) -> object:
    """Differs once the file has changed, appeared or gone."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


def _holds(target: Path, content: bytes) -> bool:
    """By its digest, so that a large file is never in memory twice."""
    if not target.exists() or target.stat().st_size != len(content):
        return False
    with target.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest() == hashlib.sha256(content).digest()


def _write_draft(draft: Path, target: Path, content: bytes) -> None:
    with draft.open("xb") as file:
        if target.exists():
            shutil.copymode(target, draft)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _draft_for(target: Path) -> Path:
    # In the same folder, since only a rename within one file system is atomic.
    return target.with_name(f".evalspec-{secrets.token_hex(6)}.tmp")


def _same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except (OSError, ValueError):  # What does not exist cannot be overwritten.
        return False


@contextmanager
def _reporting(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _refusal(path, error.strerror or str(error), None) from None


def _refusal(path: Path, reason: str, hint: str | None) -> EvalspecError:
    return EvalspecError(f"cannot write `{path}`: {reason}", hint=hint)
