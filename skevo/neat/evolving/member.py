"""An ensemble member: a population that evolves on its own bag of the rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from skevo.kernels.arrays import Floats
from skevo.kernels.clock import now
from skevo.kernels.random import derive_key
from skevo.kernels.threads import Threads
from skevo.kernels.together import compiled_together, expect
from skevo.losses import Loss
from skevo.neat.data.samples import RowBlocks
from skevo.neat.evolving.evaluation import Buffers, new_buffers, reweighted_for, score_all
from skevo.neat.evolving.growth import grow_all
from skevo.neat.evolving.training import train_champions, train_generation
from skevo.neat.evolving.validation import residuals_of
from skevo.neat.settings import FitSettings
from skevo.networks.genome import Genes
from skevo.networks.population import Genomes, Population, Records
from skevo.networks.reproduction import breed, reproduce
from skevo.networks.species import form_species, record_generation


class Report(NamedTuple):
    """What the ensemble needs to know of one member's generation."""

    champion: Genes
    residuals: Floats  # These are the champion's, on the rows that judge it.
    species: Records
    n_scored: int
    seconds: float


@dataclass(eq=False)
class Member:
    population: Population
    bag: RowBlocks
    judging: RowBlocks  # These rows are out of its bag, if any are.
    settings: FitSettings
    loss: Loss
    seed: int

    def advance(self, generation: int, threads: Threads, buffers: Sequence[Buffers]) -> Report:
        started = now()
        n_scored = self._make(generation, threads, buffers)
        champion, species = self.population.champion.copy(), self.population.living_species.copy()
        residuals = residuals_of(champion, self.judging, buffers[0])
        return Report(champion, residuals, species, n_scored, now() - started)

    def advance_alone(self, generations: range) -> tuple[Population, list[Report]]:
        """Make several generations, as a worker's task."""
        n_blocks = max(len(self.bag.target), len(self.judging.target))
        buffers = [new_buffers(self.settings, n_blocks)]
        with Threads() as threads:
            reports = [self.advance(generation, threads, buffers) for generation in generations]
        return self.population, reports

    def _make(self, generation: int, threads: Threads, buffers: Sequence[Buffers]) -> int:
        """Make and score a generation, and return how many genomes were scored."""
        settings, n_scored = self.settings, self.settings.evolution.population_size
        sample = reweighted_for(self.population.champion, self.bag, self.loss, buffers[0])
        if generation > 0:
            key = derive_key(self.seed, generation, "birth")
            self.population = reproduce(self.population, settings.evolution, generation - 1, key)
        self._score(sample, derive_key(self.seed, generation, "growth"), threads, buffers)
        form_species(self.population, settings.evolution)
        if settings.training_steps:
            key = derive_key(self.seed, generation, "training")
            n_scored += train_generation(self.population, sample, buffers[0], settings, key)
        record_generation(self.population)
        return n_scored

    def compile_kernels(self, buffers: Buffers) -> None:
        """Compile at once what `advance` calls."""
        population, sample, settings = self.population, self.bag, self.settings
        with compiled_together():
            expect(breed, population, settings.evolution, 0, 0)
            if settings.n_candidates:
                expect(grow_all, population.current, sample, buffers, settings, 0)
            if settings.training_steps:
                expect(train_champions, population, sample, buffers, settings, 0)
            expect(form_species, population, settings.evolution)
            expect(record_generation, population)

    @property
    def work(self) -> float:
        """Scoring the population takes about this many elementary operations."""
        return float(self.population.current.individuals["n_genes"].sum()) * self.bag.target.size

    def _score(
        self, sample: RowBlocks, key: int, threads: Threads, buffers: Sequence[Buffers]
    ) -> None:
        genes, individuals = self.population.current

        def task(worker: int, start: int, stop: int) -> None:
            genomes = Genomes(genes[start:stop], individuals[start:stop])
            if self.settings.n_candidates:
                grow_all(genomes, sample, buffers[worker], self.settings, key // 2 + start)
            else:
                score_all(genomes, sample, buffers[worker])

        threads.share(task, len(individuals), self.work)
