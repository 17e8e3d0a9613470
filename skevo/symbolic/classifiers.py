"""The two tree classifiers."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from skevo.base.classifier import EvolutionaryClassifier
from skevo.base.fitted import Fit, Task
from skevo.symbolic.estimator import TreeEstimator
from skevo.symbolic.recombination import PORTSEstimator, SGPEstimator
from skevo.tables.frames import Frame
from skevo.tables.labels import Classes, as_keys

# A template's constants should be those of logistic regression, and finite where those are not.
_TEMPLATE_HARDNESS = 1000.0


class TreeClassifier(EvolutionaryClassifier, TreeEstimator):
    """A classifier whose formula gives the log-odds."""

    def _equations(self) -> str:
        *labels, last = as_keys(self.class_order_)
        if len(labels) == 1:
            return f"log-odds of {labels[0]!r} = {self.formula_}"
        lines = [f"log-odds of {label!r} = {text}" for label, text in self.formula_.items()]
        return "\nor else, ".join([*lines, repr(last)])

    @property
    def _hardness(self) -> float:
        return 1.0 if self.template is None else _TEMPLATE_HARDNESS

    def _prepare(
        self, frame: Frame, y: ArrayLike, sample_weight: ArrayLike | None, previous: Fit | None
    ) -> tuple[Sequence[Task], Classes]:
        tasks, classes = super()._prepare(frame, y, sample_weight, previous)
        if len(tasks) > 1 and self.monotonic_cst is not None:
            raise ValueError(f"monotonic_cst needs two classes, and y has {len(tasks) + 1}.")
        return tasks, classes


class PORTSClassifier(PORTSEstimator, TreeClassifier):
    """Symbolic classification that recombines trees by random tree sampling (PORTS).

    It finds a short formula of the table's columns for the log-odds of the second class. With more
    than two, each formula splits one class off from the rest, and `formula_` is a dict by class.
    """


class SGPClassifier(SGPEstimator, TreeClassifier):
    """Symbolic classification that recombines trees by subtree crossover (simple GP).

    It is `PORTSClassifier` in all else.
    """
