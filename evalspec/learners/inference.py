"""What standard errors, tests and effects need of a model, so that each is written once."""

from abc import ABC, abstractmethod

from evalspec.arrays import Floats
from evalspec.learners.prediction import NewRows, Prediction


class Inference(ABC):
    """Of the fit's coefficients that are not aliased. Rows are those present in its sample."""

    estimates: Floats
    df: float  # Of the t distribution that goes with `covariance`; infinite for the normal.

    @property
    @abstractmethod
    def covariance(self) -> Floats:
        """The model's own, which takes all its assumptions as true."""

    @property
    @abstractmethod
    def influence(self) -> Floats:
        """Rows × estimates: each row's score times the inverse information.

        Its cross-product is the sandwich (White 1982), and its sums over groups or times give the
        others.
        """

    @property
    def leverages(self) -> Floats | None:
        """The diagonal of the hat matrix, where the model has one."""
        return None

    @property
    def score_residuals(self) -> Floats:
        """Rows × any: the rows' errors, from which their serial correlation is judged."""
        return self.influence

    @abstractmethod
    def predict(self, rows: NewRows, estimates: Floats) -> Prediction:
        """What the fit would predict with other estimates: all that the delta method needs."""
