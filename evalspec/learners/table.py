"""Every learner that a formula can name."""

from evalspec.learners.estimators.forest import FOREST
from evalspec.learners.given import GIVEN
from evalspec.learners.mixed.kinds import CORRELATED, UNCORRELATED
from evalspec.learners.special import SpecialKind

LEARNERS = {kind.name: kind for kind in (GIVEN, FOREST)}
SPECIALS: dict[str, SpecialKind] = {kind.name: kind for kind in (CORRELATED, UNCORRELATED)}
