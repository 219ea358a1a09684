"""Checks the metrics of predictions that were made elsewhere."""

from evalspec.learners.given import GIVEN
from evalspec.plan.candidates import Entry
from evalspec.plan.recipes.learners import LearnerRecipe


def is_given(entry: Entry) -> bool:
    return isinstance(entry.recipe, LearnerRecipe) and entry.recipe.kind is GIVEN
