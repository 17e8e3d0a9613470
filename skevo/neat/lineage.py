"""One independent run: a population that evolves on its own sample of the rows."""

from collections.abc import Sequence
from dataclasses import dataclass

from skevo.kernels.random import derive_key
from skevo.kernels.threads import Threads
from skevo.neat.generation import form_species, grow_members, judge, score_members, train_champions
from skevo.neat.genome import Genes
from skevo.neat.population import Population, Records
from skevo.neat.reproduction import reproduce
from skevo.neat.samples import Sample
from skevo.neat.settings import Settings
from skevo.neat.workspace import Workspace


@dataclass(eq=False)
class Lineage:
    population: Population
    sample: Sample
    settings: Settings
    seed: int

    def advance(self, generation: int, threads: Threads, workspaces: Sequence[Workspace]) -> int:
        """Make and judge a generation, and return how many genomes were scored."""
        settings, workspace = self.settings, workspaces[0]
        if generation > 0:
            self.population = self.population.aged()
            reproduce(self.population, settings, workspace, self._key(generation, "birth"))
        self._score(self._key(generation, "growth"), threads, workspaces)
        form_species(self.population, settings)
        n_scored = len(self.population.current.members)
        if settings.training_steps:
            key = self._key(generation, "training")
            train_champions(self.population, self.sample, workspace, settings, key)
            n_scored += len(self.species)
        judge(self.population, settings, generation)
        return n_scored

    @property
    def species(self) -> Records:
        return self.population.species[: self.population.status["n_species"][0]]

    @property
    def best(self) -> Genes:
        (genes, members), best = self.population.current, self.population.status["best"][0]
        return genes[best, : members["n_genes"][best]]

    @property
    def work(self) -> float:
        """About how many elementary operations it takes to score the population."""
        return float(self.population.parents.members["n_genes"].sum()) * self.sample.target.size

    def _score(self, key: int, threads: Threads, workspaces: Sequence[Workspace]) -> None:
        genomes, sample, settings = self.population.current, self.sample, self.settings

        def task(worker: int, start: int, stop: int) -> None:
            if settings.n_candidates:
                grow_members(genomes, start, stop, sample, workspaces[worker], settings, key)
            else:
                score_members(genomes, start, stop, sample, workspaces[worker])

        threads.share(task, len(genomes.members), self.work)

    def _key(self, generation: int, purpose: str) -> int:
        return derive_key(self.seed, generation, purpose)
