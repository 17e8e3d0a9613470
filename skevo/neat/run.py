"""A whole fit: independent lineages in step, and the best average of their champions so far."""

import math
from typing import Any

import numpy as np

from skevo.base.protocols import State, TrainingRows
from skevo.kernels.random import derive_key
from skevo.kernels.threads import Threads
from skevo.neat.assembly import assemble
from skevo.neat.checkpoint import (
    genomes_from_state,
    genomes_to_state,
    population_to_state,
    read_census,
    restore_population,
)
from skevo.neat.founders import Ridge, found_at_random, found_on_ridge
from skevo.neat.genome import Genes, capacity
from skevo.neat.lineage import Lineage
from skevo.neat.network import Network
from skevo.neat.population import empty_population
from skevo.neat.preparation import prepare
from skevo.neat.scaling import Scaling
from skevo.neat.settings import Plan, Settings
from skevo.neat.workspace import Workspace, new_workspace
from skevo.storage.state import read_integer, read_list, read_real, read_state, require

# A loss on the scaled target that float32 cannot tell from 0.
_EXACT = 1e-12


class NEATRun:
    """Implements `skevo.base.protocols.Run`."""

    def __init__(
        self, rows: TrainingRows, settings: Settings, plan: Plan, seed: int, previous: State | None
    ) -> None:
        rng, scaling = np.random.default_rng(seed), None
        if previous is not None:
            scaling = Scaling.from_state(read_state(previous, "scaling"), settings.n_inputs)
        prepared = prepare(rows, settings, plan, scaling, rng)
        self._scaling, samples, self._validation, ridge, self._is_constant = prepared
        if ridge is not None:
            precision = ridge.alpha / max(ridge.loss, _EXACT)
            settings = settings._replace(linear_penalty=settings.regularization * precision)
        self._settings, self._plan = settings, plan
        shape = plan.population_size, capacity(settings.n_inputs, settings.max_nodes)
        self._lineages = [
            Lineage(empty_population(*shape), sample, settings, derive_key(seed, run))
            for run, sample in enumerate(samples)
        ]
        self._workspaces: list[Workspace] = []
        self._best: list[Genes] = []
        self._best_loss = math.inf
        self._census: list[Any] = []
        self._generation = self._stale = self.n_evaluations = 0
        if previous is None:
            self._found(ridge, rng)
        else:
            self._resume(previous)

    @property
    def stop_reason(self) -> str | None:
        if self._best_loss < _EXACT or self._is_constant:
            return "exact_fit"
        if self._plan.patience is not None and self._stale >= self._plan.patience:
            return "no_improvement"
        return None

    def step(self, threads: Threads) -> dict[str, Any]:
        self._advance(threads)
        loss = self._validation.loss()
        self._stale += 1
        if loss < self._best_loss or not self._best:
            self._best = [lineage.best.copy() for lineage in self._lineages]
            self._best_loss, self._stale = loss, 0
        species = [lineage.species for lineage in self._lineages]
        self._take_census(species)
        self._generation += 1
        unit = 0.0 if self._is_constant else float(self._scaling.scale[-1])
        return {
            "best_loss": self._best_loss * unit * unit,
            "loss": loss * unit * unit,
            "n_species": sum(map(len, species)) / len(species),
            "largest_species": sum(int(each["n_members"].max()) for each in species) / len(species),
        }

    def finish(self, seconds: float) -> Network:
        return assemble([] if self._is_constant else self._best, self._scaling)

    def to_state(self) -> State:
        return {
            "guided": self._settings.guided,
            "scaling": self._scaling.to_state(),
            "populations": [population_to_state(each.population) for each in self._lineages],
            "best": genomes_to_state(self._best),
            "best_loss": self._best_loss,
            "census": np.concatenate(self._census),
            "generation": self._generation,
            "n_evaluations": self.n_evaluations,
        }

    def _advance(self, threads: Threads) -> None:
        """Threads share the runs if there are enough, and else each run's genomes."""
        workspaces, lineages = self._workspaces_for(threads.count), self._lineages
        n_scored = [0] * len(lineages)

        def advance(start: int, stop: int, helpers: Threads, own: list[Workspace]) -> None:
            for run in range(start, stop):
                n_scored[run] = lineages[run].advance(self._generation, helpers, own)
                self._validation.observe(run, lineages[run].best, own[0])

        def task(worker: int, start: int, stop: int) -> None:
            with Threads() as alone:
                advance(start, stop, alone, [workspaces[worker]])

        if len(lineages) >= threads.count > 1:
            threads.share(task, len(lineages), len(lineages) * lineages[0].work)
        else:
            advance(0, len(lineages), threads, workspaces)
        self.n_evaluations += sum(n_scored)

    def _workspaces_for(self, n_threads: int) -> list[Workspace]:
        sizes = self._plan.population_size, len(self._validation.sample.target)
        while len(self._workspaces) < n_threads:
            self._workspaces.append(new_workspace(self._settings, *sizes))
        return self._workspaces

    def _take_census(self, species: list[Any]) -> None:
        for run, living in enumerate(species):
            rows = np.empty((len(living), 4), np.int32)
            rows[:, :2] = self._generation, run
            rows[:, 2], rows[:, 3] = living["label"], living["n_members"]
            self._census.append(rows)

    def _found(self, ridge: Ridge | None, rng: np.random.Generator) -> None:
        for lineage in self._lineages:
            if ridge is not None:
                found_on_ridge(lineage.population.current, lineage.sample, ridge)
            else:
                found_at_random(lineage.population.current, self._settings.n_inputs, rng)

    def _resume(self, state: State) -> None:
        populations = read_list(state, "populations", dict)
        if len(populations) != len(self._lineages):
            raise ValueError("n_runs cannot change in a warm start.")
        if state.get("guided") is not self._settings.guided:
            raise ValueError(
                "A warm start cannot switch between training_steps = n_candidates = 0 and "
                "other values, which use another kind of network."
            )
        self._best = genomes_from_state(read_state(state, "best"), self._settings)
        require(len(self._best) == len(populations), "a run has no best genome")
        for run, genome in enumerate(self._best):
            self._validation.observe(run, genome, self._workspaces_for(1)[0])
        self._best_loss = self._validation.loss()
        same_rows = self._best_loss == read_real(state, "best_loss")
        for lineage, stored in zip(self._lineages, populations, strict=True):
            restore_population(lineage.population, stored, self._settings, same_rows)
        self._census = [read_census(state)]
        self._generation = read_integer(state, "generation", 1, 2**30)
        self.n_evaluations = read_integer(state, "n_evaluations")
