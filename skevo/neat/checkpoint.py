"""All that a warm start goes on from, and its stored form."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from skevo.neat.data.bags import Bagging
from skevo.neat.network import scaling_from_state, scaling_to_state
from skevo.neat.settings import FitSettings
from skevo.networks.genome import Genes
from skevo.networks.population import Population
from skevo.networks.storing import population_from_state, population_to_state
from skevo.storage.state import State, read, read_list, read_state, require
from skevo.tables.scaling import Scaling


@dataclass(frozen=True, eq=False)
class Checkpoint:
    inputs: list[str]  # These are the features that the node ids from 1 up stand for.
    is_guided: bool
    scaling: Scaling
    bagging: Bagging
    populations: Sequence[Population]
    best: list[Genes]  # These are the members' champions in the best generation so far.
    best_loss: float

    def to_state(self) -> State:
        return {
            "inputs": self.inputs,
            "is_guided": self.is_guided,
            "scaling": scaling_to_state(self.scaling),
            "bagging": self.bagging.to_state(),
            "members": list(map(population_to_state, self.populations, self.best)),
            "best_loss": self.best_loss,
        }

    @classmethod
    def from_state(cls, state: State, inputs: list[str], settings: FitSettings, seed: int) -> Self:
        """Read a checkpoint, if a fit with these features and settings can go on from it."""
        members = read_list(state, "members", dict)
        require(read(state, "inputs", list) == inputs, "the genomes read other features")
        if len(members) != settings.n_members:
            raise ValueError("n_runs cannot change in a warm start.")
        if read(state, "is_guided", bool) != settings.is_guided:
            raise ValueError(
                "A warm start cannot switch between training_steps = n_candidates = 0 and "
                "other values, which use another kind of network."
            )
        read_members = [population_from_state(each, settings.evolution) for each in members]
        return cls(
            inputs,
            settings.is_guided,
            scaling_from_state(read_state(state, "scaling"), len(inputs) + 1),
            Bagging.from_state(read_state(state, "bagging"), seed),
            [population for population, _ in read_members],
            [best for _, best in read_members],
            read(state, "best_loss", float, int),
        )
