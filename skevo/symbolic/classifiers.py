"""The two tree classifiers."""

from skevo.base.classifier import EvolutionaryClassifier
from skevo.symbolic.estimator import TreeEstimator
from skevo.symbolic.recombination import PORTSEstimator, SGPEstimator


class TreeClassifier(EvolutionaryClassifier, TreeEstimator):
    """Its formula gives the log-odds."""

    def _equations(self) -> str:
        labels = self.classes_.tolist()
        if len(labels) == 2:
            return f"log-odds of {labels[1]!r} = {self.formula_}"
        return "\n".join(f"score of {label!r} = {text}" for label, text in self.formula_.items())


class PORTSClassifier(PORTSEstimator, TreeClassifier):
    """Symbolic classification that recombines trees by random tree sampling (PORTS).

    It finds a short formula of the table's columns for the log-odds of the second class. With more
    than two classes each has a formula, and `formula_` is a dict by class.
    """


class SGPClassifier(SGPEstimator, TreeClassifier):
    """Symbolic classification that recombines trees by subtree crossover (simple GP).

    It is `PORTSClassifier` in all else.
    """
