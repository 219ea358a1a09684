"""The declarations that a notebook's cells hand on to later ones."""

from dataclasses import replace

from evalspec.errors import SourceText
from evalspec.syntax import nodes, parse

# A `seed` is carried too, or a simulated column would differ from cell to cell.
_DECLARATIONS = nodes.Data | nodes.Let | nodes.TermsDefinition | nodes.Statistic | nodes.Seed


class Carried:
    """Keeps statements and not their values, so that each cell sees the tables as they now are."""

    def __init__(self) -> None:
        self._by_cell: dict[str, list[nodes.Statement]] = {}

    def before(self, cell: str, spec: nodes.Spec) -> nodes.Spec:
        """The spec, below the declarations of the cells that first ran before this one did."""
        cells = [*self._by_cell, cell]
        above = [each for key in cells[: cells.index(cell)] for each in self._by_cell[key]]
        text = "\n".join([*(each.span.text for each in above), spec.source.text])
        return nodes.Spec((*above, *spec.statements), SourceText(text))

    def keep(self, cell: str, spec: nodes.Spec, seed: int | None) -> None:
        """Replaces what an earlier run of the same cell left. `seed` overrode the spec's own."""
        statements = parse(replace(spec.source, name="<earlier cell>")).statements
        kept: list[nodes.Statement] = [s for s in statements if isinstance(s, _DECLARATIONS)]
        if seed is not None:
            kept = [each for each in kept if not isinstance(each, nodes.Seed)]
            kept[:0] = parse(SourceText(f"seed {seed}")).statements
        self._by_cell[cell] = kept
