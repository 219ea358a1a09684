"""Numbers the joint levels of a design's `strata`."""

from dataclasses import dataclass, replace

import numpy as np

from evalspec.arrays import Floats, Ints, numbered
from evalspec.design.encoding import Design, Encoding
from evalspec.design.levels import Levels
from evalspec.learners.prediction import NewRows
from evalspec.resampling.samples import Sample


@dataclass(frozen=True)
class StrataCodes:
    encoding: Encoding  # Of the categories.
    seen: Floats  # The joint levels of the training rows, as strata × categories.

    @classmethod
    def learn(cls, design: Design, sample: Sample) -> "StrataCodes":
        terms = tuple(term for special in design.specials for term in special.terms)
        encoding = Design(terms, False, (), design.inputs).learn(sample)
        values = _values(encoding, NewRows(design.inputs, len(sample.rows)))[sample.present]
        return cls(encoding, values[np.unique(_numbered(values), return_index=True)[1]])

    @property
    def count(self) -> int:
        return len(self.seen)

    def of(self, rows: NewRows) -> Ints:
        """Each row's stratum. Those that the training rows lacked are numbered from `count` on."""
        codes = _numbered(np.vstack([self.seen, _values(self.encoding, rows)]))
        places = np.arange(codes.max() + 1) + self.count
        places[codes[: self.count]] = np.arange(self.count)
        return places[codes[self.count :]]


def _values(encoding: Encoding, rows: NewRows) -> Floats:
    """Rows × categories. Text is matched by its spelling, since another table numbers it anew."""
    encoding = replace(encoding, design=replace(encoding.design, inputs=rows.inputs))
    found = np.empty((rows.n, len(encoding.coders)))
    for index, (factor, coder) in enumerate(
        zip(encoding.design.factors, encoding.coders, strict=True)
    ):
        assert isinstance(coder, Levels)
        column = encoding.column(factor, rows.n)
        codes = coder.codes(column)
        is_new = codes == len(coder.shares)
        found[:, index] = codes + is_new * np.unique(column.values, return_inverse=True)[1]
    return found


def _numbered(values: Floats) -> Ints:
    codes = np.zeros(len(values), np.intp)
    for column in values.T:
        codes = numbered(codes * (column.max() + 1) + column)[1]
    return codes
