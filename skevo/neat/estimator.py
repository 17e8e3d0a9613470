"""What NEAT's regressor and classifier share: the parameters, and the start of an ensemble."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

import pandas as pd

from skevo.base.estimator import EvolutionaryEstimator
from skevo.base.fitted import Fitted
from skevo.checks.parameters import check_integer, check_real
from skevo.kernels.workers import Workers
from skevo.losses import Loss, LossText
from skevo.neat.data.ridge import count_fits
from skevo.neat.ensemble import Ensemble, species_sizes
from skevo.neat.network import Network
from skevo.neat.settings import UNLIMITED, FitSettings
from skevo.networks.parameters import PUBLISHED, read_settings
from skevo.storage.state import State
from skevo.tables.rows import TrainingRows
from skevo.tables.table import Table

# These numbers are rules of thumb.
# For each second of `max_time`, the members of all outputs fit at most this many cells by least
# squares, which takes about a third of that second. A bag keeps at least so many rows.
_CELLS_PER_SECOND = 1.5e7
_FEWEST_ROWS = 256


class NEATEstimator(EvolutionaryEstimator):
    """Evolves an ensemble of networks.

    Parameters
    ----------
    population_size : int, default=5
        The genomes of each ensemble member.
    generations : int or None, default=45
        The most generations, in total over warm starts. None needs `max_time`.
    niching : {"standard", "rank", "topology", "hybrid"}, default="topology"
        How fitness is adjusted: by the size of the species, by its rank, by the distance to the
        champion of the largest species, or by rank for half of `generations` and then topology.
    rank_criteria : tuple of {"size", "fitness", "growth", "age"}, default=("growth",)
        What ranks a species.
    compatibility_threshold : float or "auto", default="auto"
        The largest distance within a species. "auto" sets it anew in each generation.
    target_species : int, default=2
        The number of species that "auto" aims for.
    add_node_probability : float, default=0.9
        The chance that a child gets a node, or three if `n_candidates` is over 0.
    add_link_probability : float, default=0.1
        The chance that a child gets a link.
    prune_probability : float, default=0.3
        The chance that a child loses a weak link, and any node that only fed it.
    max_nodes : int, default=150
        The most hidden nodes in a genome.
    activations : tuple of {"step", "bump", "relu", "logistic", "ramp", "identity"}, \
default=("step", "bump", "relu")
        The functions that new nodes choose from. "step" is softsign, `a / (1 + abs(a))`.
    n_candidates : int, default=8
        A new node is the one of this many random nodes that best explains the residuals. With 0,
        it splits a random link.
    training_steps : int, default=24
        Gradient steps for the champion of each species in each generation, on 64 rows; they grow
        with the square root of the rows. With 0, weights mutate at random, and nothing is refitted.
    regularization : float, default=1.0
        Multiplies the penalty on weights, which follows the noise and the number of rows.
    n_runs : int, default=24
        The members of the ensemble: independent populations, whose champions are averaged.
    validation_fraction : float, default=0.25
        The share of the rows that each member leaves out of its bag. With 0, or with fewer than ten
        rows, the training loss decides. A warm start can lower it, but not raise it.
    max_samples : int or None, default=4096
        The most rows in a member's bag, besides rare rows that a sample would miss. On a wide
        table or with many classes, a short `max_time` lowers it.
    patience : int or None, default=12
        Stop after this many generations without a lower loss.
    max_rules : int, default=3000
        The most rules, which are hidden nodes that each mark a conjunction of thresholds. They are
        added after the evolution if they lower the held-out loss, and never outnumber
        `n_runs * max_nodes`.

    Attributes
    ----------
    network_ : Network
        The model, with the tables `nodes` and `links`, and the `limits` of its predictions.
    history_ : DataFrame
        A row for each generation. `loss` is its model's mean loss, out of bag if any rows are left
        out, and `best_loss` the lowest so far. `n_species` and `largest_species` are means over
        the members.
    species_sizes_ : DataFrame
        The `size` of each `species` of each member, `run`, in each `generation`.
    complexity_ : int
        The network's links.
    """

    population_size: int = 5
    generations: int | None = 45
    niching: str = "topology"
    rank_criteria: Sequence[str] = ("growth",)
    compatibility_threshold: float | str = "auto"
    target_species: int = 2
    add_node_probability: float = 0.9
    add_link_probability: float = 0.1
    prune_probability: float = 0.3
    max_nodes: int = 150
    activations: Sequence[str] = ("step", "bump", "relu")
    n_candidates: int = 8
    training_steps: int = 24
    regularization: float = 1.0
    n_runs: int = 24
    validation_fraction: float = 0.25
    max_samples: int | None = 4096
    patience: int | None = 12
    max_rules: int = 3000

    _published: ClassVar[dict[str, Any]] = {
        "population_size": 200,
        "generations": 500,
        **PUBLISHED,
        "n_candidates": 0,
        "training_steps": 0,
        "regularization": 0.0,
        "n_runs": 1,
        "validation_fraction": 0.0,
        "max_samples": None,
        "patience": None,
        "max_rules": 0,
    }

    @property
    def network_(self) -> Any:
        """The fitted network, with its `nodes` and `links` under the columns' names."""
        return self._by_class(_labelled_network)

    @property
    def species_sizes_(self) -> pd.DataFrame:
        """The `size` of each `species` of each member, `run`, in each `generation`."""
        return self._stacked(species_sizes)

    @abstractmethod
    def _loss(self) -> Loss | LossText: ...

    def _check_parameters(self) -> None:
        super()._check_parameters()
        self._loss()
        self._settings(n_features=0)

    def _start(
        self, rows: TrainingRows, table: Table, seed: int, previous: Fitted | None, n_outputs: int
    ) -> Ensemble:
        settings = self._settings(len(rows.X))
        loss = self._loss().for_target(rows.y, rows.weight)
        if self.max_time is not None and self.max_samples is not None:
            cells_per_row = n_outputs * settings.n_members * (len(rows.X) + 1) * count_fits(loss)
            n_rows = max(_CELLS_PER_SECOND * self.max_time / cells_per_row, _FEWEST_ROWS)
            settings = settings._replace(max_samples=int(min(settings.max_samples, n_rows)))
        workers = Workers(self.n_jobs, "threads", self.max_time)
        return Ensemble(rows, table.texts, settings, loss, seed, previous, workers)

    @staticmethod
    def _model_from_state(state: State, texts: Sequence[str]) -> Network:
        return Network.from_state(state, texts)

    def _settings(self, n_features: int) -> FitSettings:
        shared = read_settings(self, n_features + 1, self.population_size, self.generations)
        n_candidates = check_integer("n_candidates", self.n_candidates, 0)
        training_steps = check_integer("training_steps", self.training_steps, 0, 10**9)
        grows, trains = n_candidates > 0, training_steps > 0
        shared = shared._replace(splits_links=not grows, mutates_weights=not trains)
        return FitSettings(
            shared._replace(selects_by_place=grows or trains),
            n_candidates=n_candidates,
            training_steps=training_steps,
            regularization=check_real("regularization", self.regularization, 0, 1e9),
            n_members=check_integer("n_runs", self.n_runs, 1),
            validation_fraction=check_real("validation_fraction", self.validation_fraction, 0, 0.9),
            max_samples=self._limit("max_samples"),
            patience=self._limit("patience"),
            max_rules=check_integer("max_rules", self.max_rules, 0),
        )

    def _limit(self, name: str) -> int:
        value = getattr(self, name)
        return UNLIMITED if value is None else min(check_integer(name, value, 1), UNLIMITED)


def _labelled_network(fitted: Fitted) -> Network:
    network, features = fitted.model, fitted.table.features
    assert isinstance(network, Network)
    return replace(network, labels=[features[index].label for index in network.features])
