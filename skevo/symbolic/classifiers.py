"""The two tree classifiers."""

from skevo.base.classifier import EvolutionaryClassifier
from skevo.symbolic.estimator import TreeEstimator
from skevo.symbolic.recombination import PORTSEstimator, SGPEstimator


class TreeClassifier(EvolutionaryClassifier, TreeEstimator):
    """Its formula gives the log-odds."""

    def _equations(self) -> str:
        labels, formulas = self.classes_.tolist(), self.formula_
        by_class = formulas if len(labels) > 2 else {labels[1]: formulas}
        return "\n".join(f"log-odds of {label!r} = {text}" for label, text in by_class.items())


class PORTSClassifier(PORTSEstimator, TreeClassifier):
    """Symbolic classification that recombines trees by random tree sampling (PORTS).

    It finds a short formula of the table's columns for the log-odds of the second class. With more
    than two classes each has a formula, and `formula_` is a dict by class.
    """


class SGPClassifier(SGPEstimator, TreeClassifier):
    """Symbolic classification that recombines trees by subtree crossover (simple GP).

    It is `PORTSClassifier` in all else.
    """
