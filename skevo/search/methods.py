"""The two ways to make offspring. PORTS and simple GP differ in nothing else."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from skevo.checks.parameters import check_flag, check_real
from skevo.search.population import Population
from skevo.trees.crossover import TreeBuffer, cross_children
from skevo.trees.flat import Grammar, Indices, Nodes
from skevo.trees.offspring import Offspring
from skevo.trees.sampling import Draft, LabelIndex, Transitions, sample_children

# A method may change these settings as a run goes on. They appear in its history.
Rates = dict[str, float]
Breeder = Callable[[Offspring], None]

# alpha_ratio="auto" switches at the first share of twins up to this age, and then at the second,
# as selection alone makes many later on. All three were chosen on Royal Tree and the sextic.
_EARLY_AGE, _EARLY_TWINS, _LATE_TWINS = 3, 0.5, 0.8


@dataclass(frozen=True)
class PORTS:
    """Program optimisation by random tree sampling (Tanji and Iba).

    Parameters
    ----------
    transition_probability : float, default=0.5
        p_t, the chance at each step that the walk leaves its tree.
    alpha_ratio : float or "auto", default=0.9
        p_alpha, the share of transitions that go to any node. The others go to a node with the
        same place under the same label. "auto" is 0 until most of a generation's trees are
        twins, which shows that those have run out of new combinations, and 1 from then on.
    adaptive : bool, default=True
        Whether p_t follows the fragment sizes of the selected trees (the paper's equation 1).
    """

    transition_probability: float = 0.5
    alpha_ratio: float | Literal["auto"] = 0.9
    adaptive: bool = True

    def __post_init__(self) -> None:
        check_real("transition_probability", self.transition_probability, 0, 1)
        check_flag("adaptive", self.adaptive)
        if self.alpha_ratio != "auto":
            check_real("alpha_ratio", self.alpha_ratio, 0, 1)

    def first_rates(self, population: Population) -> Rates:
        """Give the rates for the offspring of a random population."""
        return {
            "transition_probability": float(self.transition_probability),
            "alpha_ratio": 0.0 if self.alpha_ratio == "auto" else float(self.alpha_ratio),
        }

    def next_rates(
        self, rates: Rates, population: Population, selected: Indices, age: int
    ) -> Rates:
        """Give the rates for the offspring of `selected`, given those that made the population.

        `age` counts the generations so far, the random one included.
        """
        probability, alpha_ratio = rates["transition_probability"], rates["alpha_ratio"]
        if self.adaptive:
            probability = _schedule(probability, population, selected)
        if self.alpha_ratio == "auto" and not alpha_ratio:
            most_twins = _EARLY_TWINS if age <= _EARLY_AGE else _LATE_TWINS
            alpha_ratio = float(population.twin_share() > most_twins)
        return {"transition_probability": probability, "alpha_ratio": alpha_ratio}

    def breeder(self, trees: Nodes, selected: Indices, grammar: Grammar, rates: Rates) -> Breeder:
        transitions = Transitions(rates["transition_probability"], rates["alpha_ratio"])
        labels = LabelIndex.of(trees, selected, grammar)
        return lambda offspring: sample_children(
            offspring, grammar, transitions, labels, Draft.of(grammar)
        )


def _schedule(probability: float, population: Population, selected: Indices) -> float:
    def observed(rows: Indices) -> float:
        return 1 / np.mean(population.tree_sizes(rows) / population.n_fragments[rows])

    lowest = 1 / population.tree_sizes(population.members).mean()
    headroom = observed(population.members) - lowest
    if abs(headroom) < 1e-12:
        return probability
    scheduled = (probability - lowest) * (observed(selected) - lowest) / headroom + lowest
    return float(min(max(scheduled, lowest), 1.0))


@dataclass(frozen=True)
class SGP:
    """Simple genetic programming (Koza), the baseline of the PORTS paper.

    Parameters
    ----------
    crossover_probability : float, default=0.9
        The share of children made by subtree crossover.
    mutation_probability : float, default=0.1
        The share made by subtree mutation. Any others are copies.
    """

    crossover_probability: float = 0.9
    mutation_probability: float = 0.1

    def __post_init__(self) -> None:
        check_real("crossover_probability", self.crossover_probability, 0, 1)
        check_real("mutation_probability", self.mutation_probability, 0, 1)
        if self.crossover_probability + self.mutation_probability > 1 + 1e-9:
            raise ValueError(
                f"crossover_probability ({self.crossover_probability}) and mutation_probability "
                f"({self.mutation_probability}) must not add up to more than 1."
            )

    def first_rates(self, population: Population) -> Rates:
        return {}

    def next_rates(
        self, rates: Rates, population: Population, selected: Indices, age: int
    ) -> Rates:
        return rates

    def breeder(self, trees: Nodes, selected: Indices, grammar: Grammar, rates: Rates) -> Breeder:
        chances = float(self.crossover_probability), float(self.mutation_probability)
        return lambda offspring: cross_children(
            offspring, grammar, *chances, TreeBuffer.of(grammar)
        )


Method = PORTS | SGP
