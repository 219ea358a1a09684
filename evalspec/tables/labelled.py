"""Stata, SPSS and SAS files, whose values may be codes with labels."""

import io
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from evalspec.column import Column
from evalspec.errors import EvalspecError, listed
from evalspec.host import ignoring_warnings
from evalspec.results.common import Note
from evalspec.tables.frames import FrameTable
from evalspec.tables.numbers import missing_numbers
from evalspec.tables.options import ReadOptions
from evalspec.tables.reading import NO_ANSWER, CellError, ColumnContext, Reading, quoted, tidy
from evalspec.tables.series import label_of, read_series, stored_series
from evalspec.tables.table import Table

Labels: TypeAlias = Mapping[Any, str]  # By code.

_READERS = {b"$FL": "read_sav", b"HEA": "read_xport", b"\0\0\0": "read_sas7bdat"}


def read_stata(raw: bytes, file: str, options: ReadOptions, sha256: str) -> Table:
    with ignoring_warnings(), pd.read_stata(io.BytesIO(raw), iterator=True) as reader:
        codes = reader.read(convert_categoricals=False)
        sets = reader.value_labels()
        # pandas has no public way to tell which set of labels a column uses.
        used = zip(codes.columns, reader._lbllist, strict=True)
    labels = {column: sets[name] for column, name in used if name in sets}
    return LabelledTable(codes, labels, file, options, sha256)


def read_spss_or_sas(raw: bytes, file: str, options: ReadOptions, sha256: str) -> Table:
    """Values that the file itself declares missing are missing."""
    try:
        import pyreadstat
    except ImportError:
        hint = 'install it with `pip install "evalspec[spss]"`'
        raise EvalspecError(f"reading {file} needs pyreadstat", hint=hint) from None
    from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

    read = getattr(pyreadstat, _READERS.get(raw[:3], "read_por"))
    # Some damaged files crash ReadStat's C, which must not take a notebook's kernel with it.
    with ProcessPoolExecutor(
        1, env={"PYTHONFAULTHANDLER": "", "PYTHONWARNINGS": "ignore"}
    ) as apart:
        try:
            codes, about = apart.submit(read, io.BytesIO(raw)).result()
        except BrokenProcessPool:
            raise ValueError("its reader crashed") from None
    return LabelledTable(codes, about.variable_value_labels, file, options, sha256)


class LabelledTable(FrameTable):
    def __init__(
        self,
        codes: pd.DataFrame,
        labels: Mapping[str, Labels],
        file: str,
        options: ReadOptions,
        sha256: str,
    ) -> None:
        super().__init__(codes, Path(file).name, file, options, sha256)
        self._value_labels = {
            name: {code: tidy(label) for code, label in each.items() if tidy(label)}
            for name, each in labels.items()
        }

    def _read(self, position: int, context: ColumnContext) -> Reading:
        codes, labels = self._series(position), self._value_labels.get(context.name)
        if not labels or codes.dtype.kind == "M":
            return super()._read(position, context)
        return _read_labelled(codes, labels, context)

    def _stored(self, position: int) -> pa.ChunkedArray:
        codes, labels = self._series(position), self._value_labels.get(self.names[position])
        if labels and self._declared.get(self.names[position]) != "numbers":
            spellings = {
                code: labels.get(code) or label_of(code) for code in codes.dropna().unique()
            }
            if any(code in labels for code in spellings):
                return stored_series(codes.map(spellings))
        return stored_series(codes)

    def _searched(self, places: list[int]) -> Iterator[pa.ChunkedArray]:
        for position in places:
            codes = self._series(position)
            yield stored_series(codes)
            labels = self._value_labels.get(self.names[position], {})
            used = [labels[code] for code in codes.unique() if code in labels] if labels else []
            yield pa.chunked_array([used], pa.string())


def _read_labelled(codes: pd.Series, labels: Labels, context: ColumnContext) -> Reading:
    code_of_row, distinct = pd.factorize(codes, sort=True)
    every = distinct.tolist()
    missing = {"", *(context.options.missing or ())}
    numbers = missing_numbers(context.options)
    kept = [
        code
        for code in every
        if code not in numbers and code not in missing and labels.get(code) not in missing
    ]
    spellings = {code: labels.get(code) or label_of(code) for code in every}
    # The position of a missing value is -1, which finds the last entry.
    cells = pa.array([*spellings.values(), "NaN"]).take(code_of_row % (len(every) + 1))
    labelled = [code for code in kept if code in labels]
    is_scale = codes.dtype.kind in "iuf" and (len(labelled) < len(kept) or not kept)
    if context.declared == "numbers" or (is_scale and not context.declared):
        reading = read_series(codes.where(codes.isin(kept)), context)
        notes = []
        if labelled and not context.declared:
            _refuse_non_answers(codes, kept, labels, context)
            pairs = listed([f"{label_of(code)} is {quoted(labels[code])}" for code in labelled], 5)
            how = f"is read as its numbers, since only some have labels: {pairs}"
            notes.append(context.note("labels", how))
        return replace(reading, notes=(*reading.notes, *notes), cells=pa.chunked_array([cells]))
    levels = tuple(dict.fromkeys(spellings[code] for code in kept))
    places = {level: place for place, level in enumerate(levels)}
    place_of = {code: places[spellings[code]] for code in kept}
    values = np.array([*(place_of.get(code, np.nan) for code in every), np.nan])[code_of_row]
    notes = _shared_labels([spellings[code] for code in kept], context)
    return Reading(Column("text", values, levels), tuple(notes), pa.chunked_array([cells]))


def _refuse_non_answers(
    codes: pd.Series, kept: list[Any], labels: Labels, context: ColumnContext
) -> None:
    """An age of 99 that is labelled `refused` must not be averaged with the ages."""
    suspects = [code for code in kept if NO_ANSWER.search(labels.get(code, ""))]
    answers = [code for code in kept if code not in suspects]
    outside = [code for code in suspects if not answers[0] < code < answers[-1]]
    if outside:
        raise CellError(
            labels[outside[0]],
            f"whose code {label_of(outside[0])} would count as a number",
            f"to count it, {context.as_numbers()}; if it means missing, "
            f"{context.as_missing([label_of(code) for code in outside])}",
            int(np.argmax(codes == outside[0])),
        )


def _shared_labels(spellings: list[str], context: ColumnContext) -> list[Note]:
    shared = [quoted(label) for label, times in Counter(spellings).items() if times > 1]
    how = (
        f"gives {listed(shared)} to several codes, which count as one level; "
        f"for the codes, {context.as_numbers()}"
    )
    return [context.note("labels", how)] if shared else []
