"""Every learner that a formula can name."""

from evalspec.learners.absorbed.model import ABSORB
from evalspec.learners.estimators.boost import BOOST
from evalspec.learners.estimators.components import PCR, PLS
from evalspec.learners.estimators.forest import FOREST
from evalspec.learners.estimators.generative import LDA, NAIVE_BAYES, QDA
from evalspec.learners.estimators.neighbours import KNN
from evalspec.learners.estimators.tree import TREE
from evalspec.learners.forecasting.arima import ARIMA, SEASONAL
from evalspec.learners.forecasting.baselines import BASELINES
from evalspec.learners.forecasting.ets import ETS
from evalspec.learners.given import GIVEN
from evalspec.learners.mixed.kinds import CORRELATED, UNCORRELATED
from evalspec.learners.parametric.specials import STRATA, ZERO
from evalspec.learners.smooth.model import SMOOTH
from evalspec.learners.special import SpecialKind

LEARNERS = {
    kind.name: kind for kind in (GIVEN, TREE, FOREST, BOOST, KNN, PCR, PLS, LDA, QDA, NAIVE_BAYES)
}
SPECIALS: dict[str, SpecialKind] = {
    kind.name: kind for kind in (STRATA, ZERO, CORRELATED, UNCORRELATED, SMOOTH, ABSORB)
}
SPECIALS |= {kind.name: kind for kind in (*BASELINES, ARIMA, SEASONAL, ETS)}
