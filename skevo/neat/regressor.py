"""NEAT for a numeric target."""

from skevo.base.regressor import EvolutionaryRegressor
from skevo.losses import Loss, LossText, read_loss
from skevo.neat.estimator import NEATEstimator


class NEATRegressor(NEATEstimator, EvolutionaryRegressor):
    """Regression by neural networks whose topology evolves (NEAT).

    By default, an ensemble of small populations grows and trains networks, each member on its own
    bag of the rows. The model is the average of their champions, which is itself one network, from
    the generation with the lowest out-of-bag loss, refitted on all rows and joined by rules for
    the sharp interactions that it misses.
    `NEATRegressor.published()` is the algorithm of Kusumoto and Thawonmas instead: one population,
    and random mutation alone.

    Parameters
    ----------
    loss : str, default="squared_error"
        What is minimised: "squared_error", "absolute_error", "quantile", "poisson" or "gamma", as
        in scikit-learn, or an expression of `y` and `prediction`. Under "poisson" and "gamma" the
        prediction is the exponential of the network's sum.
    quantile : float, default=None
        The quantile that `loss="quantile"` predicts, between 0 and 1.

    Examples
    --------
    >>> from skevo import NEATRegressor
    >>> from skevo.datasets import load_auto_mpg
    >>> X, y = load_auto_mpg(return_X_y=True)
    >>> model = NEATRegressor(random_state=0).fit(X, y)
    >>> list(model.network_.nodes["name"][:2]) == list(X.columns[:2])
    True
    """

    loss: str = "squared_error"
    quantile: float | None = None

    def _loss(self) -> Loss | LossText:
        return read_loss(self.loss, self.quantile)
