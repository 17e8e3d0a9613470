"""NEAT for classes."""

from skevo.base.classifier import EvolutionaryClassifier
from skevo.neat.estimator import NEATEstimator


class NEATClassifier(EvolutionaryClassifier, NEATEstimator):
    """Classification by neural networks whose topology evolves (NEAT).

    It is `NEATRegressor`'s ensemble under the logistic loss, so its network gives the log-odds.
    With more than two classes, each network splits one off, and `network_` is a dict by class.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skevo import NEATClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> NEATClassifier(random_state=0).fit(X, y).predict_proba(X[:5]).shape
    (5, 3)
    """
