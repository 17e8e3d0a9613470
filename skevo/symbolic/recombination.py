"""The two ways in which the tree estimators recombine trees, with their parameters."""

from typing import Any, ClassVar, Literal

from skevo.search.methods import PORTS, SGP
from skevo.symbolic.estimator import TreeEstimator


class PORTSEstimator(TreeEstimator):
    """Recombines trees by random tree sampling.

    Parameters
    ----------
    transition_probability : float, default=0.1
        The chance at each step that sampling leaves its tree for another.
    alpha_ratio : float or "auto", default=0.3
        The share of transitions that go to any node, not to one in the same context.
    adaptive : bool, default=True
        Let `transition_probability` follow the fragment sizes of the selected trees.
    """

    transition_probability: float = 0.1
    alpha_ratio: float | Literal["auto"] = 0.3
    adaptive: bool = True

    _published: ClassVar[dict[str, Any]] = {
        "transition_probability": 0.5,
        "alpha_ratio": 0.9,
        "adaptive": True,
    }

    def _method(self) -> PORTS:
        return PORTS(self.transition_probability, self.alpha_ratio, self.adaptive)


class SGPEstimator(TreeEstimator):
    """Recombines trees by subtree crossover.

    Parameters
    ----------
    crossover_probability : float, default=0.9
        Of the children that are not mutants, the share made by subtree crossover.
    mutation_probability : float, default=0.1
        And the share made by Koza's subtree mutation. The two may not add up to more than 1.
    """

    crossover_probability: float = 0.9
    mutation_probability: float = 0.1

    def _method(self) -> SGP:
        return SGP(self.crossover_probability, self.mutation_probability)
