"""NEAT as a method of `evolve`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from skevo.checks.parameters import check_choice
from skevo.networks.parameters import PUBLISHED, read_settings


@dataclass(frozen=True)
class NEAT:
    """Neuroevolution of augmenting topologies (Stanley and Miikkulainen), with a choice of niching.

    Parameters
    ----------
    niching : {"standard", "rank", "topology", "hybrid"}, default="rank"
        How fitness is shared within and among species, as in :class:`skevo.NEATRegressor`.
        "hybrid" turns from rank to topology after half of the generations.
    rank_criteria : tuple of {"size", "fitness", "growth", "age"}, default=("growth",)
        What rank niching judges a species by.
    compatibility_threshold : float or "auto", default="auto"
        The largest distance within a species. "auto" steers it to make `target_species`.
    target_species : int, default=4
        With 1 there is no speciation.
    add_node_probability : float, default=0.35
    add_link_probability : float, default=0.07
    prune_probability : float, default=0.02
        The chances of each change to a child's structure, tried in this order. A child that has
        none has its weights changed.
    max_nodes : int, default=50
        The most hidden nodes.
    activations : tuple of str, default=("step", "bump", "relu")
        Each hidden node draws one of these. "logistic", "ramp" and "identity" are the others.
    operators : {"ranked", "published"}, default="ranked"
        "ranked" selects by place in the population, adds nodes with several sources, and moves
        weights by differential steps too. "published" selects in proportion to a fitness of 0 or
        more, splits links and takes uniform steps.
    """

    niching: str = "rank"
    rank_criteria: Sequence[str] = ("growth",)
    compatibility_threshold: float | Literal["auto"] = "auto"
    target_species: int = 4
    add_node_probability: float = 0.35
    add_link_probability: float = 0.07
    prune_probability: float = 0.02
    max_nodes: int = 50
    activations: Sequence[str] = ("step", "bump", "relu")
    operators: Literal["ranked", "published"] = "ranked"

    def __post_init__(self) -> None:
        read_settings(self, n_inputs=1, population_size=1, generations=None)
        check_choice("operators", self.operators, ("ranked", "published"))

    @classmethod
    def published(cls, **changes: Any) -> Self:
        """Give the algorithm of the niching paper, which `NEATRegressor.published` also runs."""
        return replace(cls(operators="published", **PUBLISHED), **changes)
