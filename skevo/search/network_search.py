"""Step a population of networks for `evolve`."""

import numpy as np

from skevo.checks.parameters import check_choice, check_integer, check_memory
from skevo.kernels.arrays import Doubles
from skevo.kernels.random import derive_key
from skevo.kernels.threads import Threads
from skevo.networks.activations import NAMES
from skevo.networks.exploration import FIRST_WEIGHT, explore
from skevo.networks.genome import GENE, capacity
from skevo.networks.parameters import read_settings
from skevo.networks.population import Population, has_room_for, initialise, new_population
from skevo.networks.reproduction import reproduce
from skevo.networks.species import form_species, record_generation
from skevo.search.fitness import solving_loss
from skevo.search.neat import NEAT
from skevo.search.network import MOST_ENDS, Network
from skevo.search.network_problem import NetworkProblem
from skevo.search.result import Generation
from skevo.search.scoring import Evaluator
from skevo.search.settings import RunSettings
from skevo.search.stalling import RestartPolicy

# Species take the sum of their fitness, which must stay finite, so it is clipped to this size.
_LARGEST_FITNESS = 1e280
# The genes of so many generations are held at once: two to breed, and two as `Network`s.
_COPIES = 4


class NetworkSearch:
    def __init__(
        self, problem: NetworkProblem, method: NEAT, run: RunSettings, evaluator: Evaluator
    ) -> None:
        self._problem, self._run, self._evaluator = problem, run, evaluator
        n_inputs = check_integer("n_inputs", getattr(problem, "n_inputs", None), 1, MOST_ENDS)
        n_outputs = check_integer("n_outputs", problem.n_outputs, 1, MOST_ENDS)
        check_choice("output_activation", problem.output_activation, NAMES)
        settings = read_settings(method, 1 + n_inputs, run.population_size, run.generations)
        self._ends, self._settings = (n_inputs, n_outputs), settings._replace(n_outputs=n_outputs)
        self._is_published = method.operators == "published"
        room = capacity(settings.n_inputs, settings.max_nodes, n_outputs)
        check_memory(
            _COPIES * settings.population_size * room * GENE.itemsize,
            f"Lower population_size ({run.population_size}) or max_nodes ({method.max_nodes}).",
        )
        # Founders may hold the work of a long run, so only the user's word discards them.
        is_bound = self._is_published or run.founders
        self._restarts = RestartPolicy(run.fixed_restart if is_bound else run.restart_after)
        self._generation, self._known = 0, dict[Network, float]()
        self._elite: list[Network] = []
        self._champion: Network | None = None
        # After a restart, the best network stays in the population, but has no offspring, until
        # another beats it.
        self._veteran: Network | None = None
        self._population = self._new_population()
        for place, network in enumerate(run.founders):
            self._check(network, f"population[{place}]")
            self._put(network, place)

    def step(self, threads: Threads) -> Generation:
        if has_restarted := self._restarts.is_due:
            self._restart()
        elif self._generation:
            self._breed()
        retired = self._keep_elite()
        population, networks = self._population, self._networks()
        losses, evaluated = self._score(networks)
        self._champion = networks[np.argsort(losses, kind="stable")[0]]
        rivals = losses.copy()
        rivals[retired] = np.inf
        population.current.individuals["fitness"] = self._fitness(rivals)
        form_species(population, self._settings)
        record_generation(population)
        self._restarts.note(rivals.min())
        elite = np.argsort(rivals, kind="stable")[: self._run.elitism]
        self._elite = [networks[index] for index in elite]
        if (losses.min() < losses[retired]).any():
            self._veteran = None
        self._generation += 1

        living = population.living_species
        figures = {
            "mean_size": population.current.individuals["n_genes"].mean(),
            "restarted": has_restarted,
            "n_species": len(living),
        }
        sizes = np.column_stack([living["label"], living["n_individuals"]])
        return Generation(networks, losses, evaluated, figures, species_sizes=sizes)

    def _new_population(self) -> Population:
        """Link every input to every output, with random weights."""
        population = new_population(self._settings)
        n_inputs, n_outputs = self._settings.n_inputs, self._settings.n_outputs
        rng = np.random.default_rng(derive_key(self._run.seed, self._generation))
        weights = rng.uniform(-1, 1, (self._settings.population_size, n_inputs * n_outputs))
        weights *= 1.0 if self._is_published else FIRST_WEIGHT
        activation = NAMES.index(self._problem.output_activation)
        initialise(
            population.current, n_inputs, np.arange(n_inputs), weights, activation, n_outputs
        )
        return population

    def _restart(self) -> None:
        n_labels = self._population.status["n_labels"]
        self._population, self._elite, self._veteran = self._new_population(), [], self._champion
        self._restarts.restart()
        self._population.status["n_labels"] = n_labels

    def _breed(self) -> None:
        key = derive_key(self._run.seed, self._generation)
        arguments = self._population, self._settings, self._generation - 1, key
        if self._is_published:
            self._population = reproduce(*arguments)
        else:
            self._population = explore(*arguments, self._restarts.n_stuck)

    def _keep_elite(self) -> list[int]:
        """Put back whom NEAT has not kept anyway, and list the veteran's place, if there is one."""
        kept = dict.fromkeys(filter(None, [*self._elite, self._veteran]))
        if not kept:
            return []
        children, is_mutant = self._networks(), self._population.current.individuals["is_mutant"]
        places = {child: place for place, child in enumerate(children) if child in kept}
        # They replace random children, and the species' champions last.
        lots = np.random.default_rng(derive_key(self._run.seed, self._generation, "elite"))
        order, taken = np.lexsort([lots.random(len(children)), ~is_mutant]), set(places.values())
        free = (place for place in order.tolist() if place not in taken)
        for network in kept:
            if network not in places:
                places[network] = next(free)
                self._put(network, places[network])
        return [places[self._veteran]] if self._veteran else []

    def _networks(self) -> list[Network]:
        genes, individuals = self._population.current
        sizes = individuals["n_genes"].tolist()
        # As plain bytes, the genes are copied several times faster.
        genes = genes[:, : max(sizes)].view(np.uint8).copy().view(GENE)
        return [Network(genes[row, :size], *self._ends) for row, size in enumerate(sizes)]

    def _put(self, network: Network, place: int) -> None:
        (genes, individuals), genome = self._population.current, network._genome
        genes[place, : len(genome)], individuals["n_genes"][place] = genome, len(genome)

    def _check(self, network: Network, name: str) -> None:
        if not isinstance(network, Network):
            raise TypeError(f"{name} must be a Network, not {network!r:.80}.")
        outputs = NAMES[network._genome["activation"][-1]]
        has = network.n_inputs, network.n_outputs, outputs
        if has != (wanted := (*self._ends, self._problem.output_activation)):
            names = "n_inputs, n_outputs and output_activation"
            raise ValueError(f"The {names} of {name} are {has}, and the problem's {wanted}.")
        if not has_room_for(network._genome, self._settings):
            raise ValueError(f"max_nodes ({self._settings.max_nodes}) is too low for {name}.")

    def _score(self, networks: list[Network]) -> tuple[Doubles, Doubles]:
        """Give the loss of each network, and the losses for which the fitness was called."""
        enough = solving_loss(self._problem)
        if not self._run.cache:
            losses = self._evaluator.losses(networks, enough)
            return losses, losses
        new = [network for network in dict.fromkeys(networks) if network not in self._known]
        evaluated = self._evaluator.losses(new, enough)
        self._known.update(zip(new, evaluated.tolist(), strict=True))
        return np.array([self._known[network] for network in networks]), evaluated

    def _fitness(self, losses: Doubles) -> Doubles:
        """Give what selection reads, which is finite and higher for the better."""
        lowest = 0.0 if self._is_published else -_LARGEST_FITNESS
        if self._is_published and (np.isfinite(losses) & (losses > 0)).any():
            self._evaluator.error = self._evaluator.error or ValueError(
                "The published operators select in proportion to fitness, so they need one that "
                "is maximised and never negative. NEAT() takes any."
            )
        return np.fmin(np.fmax(-losses, lowest), _LARGEST_FITNESS)
