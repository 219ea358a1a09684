"""What `per` sets side by side of a comparison."""

from evalspec.results.subgroups import Headline, Quantity
from evalspec.statements.compare.result import CompareResult


def headline(result: CompareResult) -> Headline:
    """Every measure's scores, the deciding one first."""
    columns = {}
    for index in dict.fromkeys([result.deciding, *range(len(result.measures))]):
        measure, lines = result.measures[index], []
        for candidate in result.candidates:
            score = candidate.scores[index]
            lines.append(Quantity(candidate.label, score.value, score.se, score.lower, score.upper))
        names_metric = not measure.metric or measure.metric in measure.label
        columns[measure.label if names_metric else f"{measure.label} {measure.metric}"] = lines
    if result.lead is None:
        return Headline("model", columns)
    return Headline("model", columns, winner=result.winner.label, is_clear=result.lead.real)
