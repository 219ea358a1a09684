"""The notes of several fits, each said once."""

import re
from collections.abc import Mapping

from evalspec.errors import listed
from evalspec.results.common import Note
from evalspec.statements.fit.result import FitResult

_EXPLAINING = ("reference", "date-unit")  # They name their columns, and need name no model.
_FIGURE = re.compile(r"\d+\.\d+")


def merged_notes(models: Mapping[str, FitResult]) -> tuple[Note, ...]:
    """Of notes that differ only in a figure, the last model's stands for all."""
    alike: dict[tuple[str, str], dict[str, Note]] = {}
    for label, each in models.items():
        for note in each.notes:
            alike.setdefault((note.code, _FIGURE.sub("", note.message)), {})[f"`{label}`"] = note
    notes = [_merged(each, len(models)) for each in alike.values()]
    return tuple(note for note in notes if not any(_is_within(note, other) for other in notes))


def _merged(notes: dict[str, Note], models: int) -> Note:
    *others, last = notes
    note = notes[last]
    if len(set(notes.values())) > 1:
        whose = f"{last}, and much the same for {listed(others, most=3)}"
    elif len(notes) < models and note.code not in _EXPLAINING:
        whose = listed(list(notes), most=4)
    else:
        return note
    return Note(note.code, f"For {whose}: {note.message}")


def _is_within(note: Note, other: Note) -> bool:
    """Whether the other explains the same columns, and more."""
    own, others = (set(each.message.split("`")[1::2]) for each in (note, other))
    return note.code == other.code and note.code in _EXPLAINING and own < others
