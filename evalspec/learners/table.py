"""Every learner that a formula can name."""

from evalspec.learners.estimators.forest import FOREST
from evalspec.learners.given import GIVEN

LEARNERS = {kind.name: kind for kind in (GIVEN, FOREST)}
