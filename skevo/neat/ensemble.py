"""One fit: the members evolve in step, and the best average of their champions is kept."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from skevo.base.fitted import Fitted
from skevo.base.protocols import History
from skevo.kernels.clock import now
from skevo.kernels.random import derive_key
from skevo.kernels.threads import Threads
from skevo.kernels.workers import Workers
from skevo.losses import Loss
from skevo.neat.checkpoint import Checkpoint
from skevo.neat.data.bags import Bagging
from skevo.neat.data.preparation import prepare_pool
from skevo.neat.data.ridge import Ridge
from skevo.neat.data.samples import RowBlocks
from skevo.neat.evolving.evaluation import Buffers, new_buffers
from skevo.neat.evolving.member import Member, Report
from skevo.neat.evolving.validation import Validation, residuals_of
from skevo.neat.finishing.finisher import Finisher
from skevo.neat.finishing.last_pass import Mixture
from skevo.neat.finishing.limits import find_limits
from skevo.neat.network import NO_LIMITS, Network
from skevo.neat.settings import FitSettings
from skevo.networks.activations import IDENTITY, LOGISTIC
from skevo.networks.genome import Genes
from skevo.networks.population import Population, initialise, new_population
from skevo.storage.state import State, require
from skevo.tables.rows import TrainingRows

_SPECIES_COLUMNS = ["generation", "run", "species", "size"]
# Float32 rounding explains this mean square of the scaled target, 8 units in the last place.
_EXACT_LOSS = 1e-12
# A stored loss that comes out again to within this share shows that the rows are the same.
_SAME_LOSS = 1e-5
# The last pass asks for this share of the time of so many latest generations. On the development
# tables it takes about half as long as the default evolution, and needs some slack.
_LAST_PASS_SHARE, _TIMED_GENERATIONS = 0.7, 45


def species_sizes(fitted: Fitted) -> pd.DataFrame:
    """Give a copy of the table of species that a fit recorded."""
    sizes = fitted.records.get("species_sizes", pd.DataFrame())
    require(set(sizes) == set(_SPECIES_COLUMNS), "the species' sizes are missing")
    return sizes[_SPECIES_COLUMNS].copy()


def _as_before(loss: Loss, fitted: Fitted, previous: Checkpoint) -> Loss:
    """Let a warm start's loss read the genomes' outputs as they were learned."""
    assert isinstance(fitted.model, Network)
    if loss.is_logged != fitted.model.is_logged:
        raise ValueError(
            "A warm start cannot switch between a loss with a logarithmic link, such as 'poisson' "
            "or 'gamma', and one without."
        )
    return loss.with_spread(previous.scaling.scale[-1])


class Ensemble:
    """The members of one output, which the estimator steps as a `skevo.base.protocols.Run`."""

    def __init__(
        self,
        rows: TrainingRows,
        texts: list[str],
        settings: FitSettings,
        loss: Loss,
        seed: int,
        fitted: Fitted | None,
        workers: Workers,
    ) -> None:
        """Start on rows whose features `texts` names, or go on from an earlier fit."""
        started, previous = now(), None
        if fitted:
            previous = Checkpoint.from_state(fitted.population, texts, settings, seed)
            loss = _as_before(loss, fitted, previous)
        pool, ridge = prepare_pool(rows, settings, loss, previous.scaling if previous else None)
        loss = loss.with_spread(pool.scaling.scale[-1])
        if ridge is not None:
            settings = settings._replace(linear_penalty=ridge.alpha / max(ridge.error, _EXACT_LOSS))
        self._texts, self._pool, self._workers = texts, pool, workers
        self._settings, self._loss = settings, loss
        limits = find_limits(rows.y, ridge.error, loss.is_logged) if ridge else NO_LIMITS
        if fitted and isinstance(fitted.model, Network):
            limits = limits.union(fitted.model.limits)
        self._finisher = Finisher(rows, pool, loss, limits, min(ridge.error, 1.0) if ridge else 1.0)
        self._is_constant = bool((loss.response(rows.y) == pool.scaling.centre[-1]).all())

        bagging = previous.bagging if previous else Bagging(seed)
        self._bagging = bagging.for_fit(pool.keys, settings.validation_fraction, settings.n_members)
        out_of_bag = self._bagging.out_of_bag(pool.keys, settings.n_members)
        self._validation = Validation(pool, out_of_bag, settings.max_samples, loss)
        self._preparing_seconds = now() - started
        self._members: list[Member] = []
        rng = np.random.default_rng(seed)
        for index, is_out in enumerate(out_of_bag):
            bag = self._sample(index, ~is_out)
            start = previous.populations[index] if previous else self._founders(bag, ridge, rng)
            judging, key = self._validation.samples[index], derive_key(seed, index)
            self._members.append(Member(start, bag, judging, settings, loss, key))

        self._buffers: list[Buffers] = []
        self._best: list[Genes] = []
        self._best_loss, self._is_exact = math.inf, False
        self._species_sizes: list[np.ndarray] = []
        self._step_seconds = deque[float](maxlen=_TIMED_GENERATIONS)
        self._generation = self._stale = self.n_evaluations = 0
        if fitted and previous:
            self._resume(fitted, previous)

    @property
    def stop_reason(self) -> str | None:
        if self._is_exact or self._is_constant:
            return "exact_fit"
        return "no_improvement" if self._stale >= self._settings.patience else None

    @property
    def finishing_seconds(self) -> float:
        """The last pass's time, or 0 until the evolution has had as long as the preparation."""
        evolving, preparing = sum(self._step_seconds), self._preparing_seconds
        wants_rules = self._settings.max_rules and self._validation.is_out_of_bag
        is_worth_it = wants_rules and evolving > preparing
        return preparing + _LAST_PASS_SHARE * evolving if is_worth_it else 0.0

    def advance(self, threads: Threads, most: int) -> History:
        """Make the first generation here, so that no worker compiles, and later ones anywhere."""
        if self._step_seconds and min(self._workers.count, len(self._members)) > 1:
            return self._advance_on_workers(min(most, self._settings.patience - self._stale))
        return [self._judge(self._advance_on_threads(threads))]

    def finish(self, seconds: float) -> Network:
        """Average the best champions, after a last pass for as long as `seconds` last."""
        mixture = Mixture.mean_of([] if self._is_constant else self._best)
        is_validated = self._validation.is_out_of_bag and not self._is_constant
        # A last pass takes about as long to prepare as the evolution did.
        if is_validated and not self._is_exact and seconds > self._preparing_seconds:
            deadline = now() + seconds
            mixture = self._finisher.last_pass(self._best, self._bagging, self._settings, deadline)
        held_out = (mixture.held_out or self._best_held_out) if is_validated else None
        return self._finisher.model(mixture, held_out, len(self._best))

    def records(self) -> dict[str, pd.DataFrame]:
        sizes = np.concatenate(self._species_sizes)
        return {"species_sizes": pd.DataFrame(sizes, columns=_SPECIES_COLUMNS)}

    def checkpoint(self) -> Callable[[], State]:
        # The parents are of no more use, and hold half of the memory.
        populations = [m.population._replace(parents=m.population.current) for m in self._members]
        basis = self._texts, self._settings.is_guided, self._pool.scaling, self._bagging
        return Checkpoint(*basis, populations, self._best, self._best_loss).to_state

    def _sample(self, member: int, allowed: Any = True) -> RowBlocks:
        """Draw a member's own sample of the allowed observations."""
        start = member / self._settings.n_members
        return self._pool.sample(*self._pool.draw(self._settings.max_samples, start, allowed))

    def _founders(self, bag: RowBlocks, ridge: Ridge | None, rng: Generator) -> Population:
        """Start from ridge regression, or else as the paper does, from random weights."""
        evolution = self._settings.evolution
        population, n_inputs = new_population(evolution), evolution.n_inputs
        if ridge is None:
            weights = rng.uniform(-1, 1, (evolution.population_size, n_inputs))
            initialise(population.current, n_inputs, np.arange(n_inputs), weights, LOGISTIC)
        else:
            weights = ridge.weights(bag, self._loss)
            initialise(population.current, n_inputs, ridge.inputs, weights, IDENTITY)
        return population

    def _resume(self, fitted: Fitted, previous: Checkpoint) -> None:
        self._generation, self.n_evaluations = len(fitted.history), fitted.n_evaluations
        self._species_sizes = [species_sizes(fitted).to_numpy()]
        judge = partial(residuals_of, buffers=self._buffers_for(1)[0])
        self._validation.observe(map(judge, previous.best, self._validation.samples))
        self._keep(previous.best, self._validation.loss())
        if not math.isclose(self._best_loss, previous.best_loss, rel_tol=_SAME_LOSS):
            # The rows have changed, so earlier fitness is no longer a mark to beat.
            for population in previous.populations:
                population.species["best_fitness"] = population.status["best_fitness"] = 0.0

    def _is_luck(self) -> bool:
        """Tell whether the first hidden nodes gain no more than luck could, as on noise."""
        is_linear = all(genome["target"][0] == genome["target"][-1] for genome in self._best)
        return is_linear and self._validation.loss(without_luck=True) >= self._best_loss

    def _keep(self, champions: list[Genes], loss: float) -> None:
        self._best, self._best_loss, self._stale = champions, loss, 0
        self._best_held_out = self._validation.held_out()
        self._is_exact = loss < _EXACT_LOSS and self._finisher.fits_every_row(champions)

    def _judge(self, reports: Sequence[Report]) -> dict[str, float]:
        """Take in a generation of every member, and give its row of the history."""
        self._step_seconds.append(sum(each.seconds for each in reports))
        self.n_evaluations += sum(each.n_scored for each in reports)
        self._validation.observe(each.residuals for each in reports)
        loss = self._validation.loss()
        self._stale += 1
        if not self._best or (loss < self._best_loss and not self._is_luck()):
            self._keep([each.champion for each in reports], loss)
        species = [each.species for each in reports]
        living = enumerate(each[["label", "n_individuals"]].tolist() for each in species)
        sizes = [(self._generation, member, *pair) for member, pairs in living for pair in pairs]
        self._species_sizes.append(np.array(sizes, np.int32))
        self._generation += 1
        spread = 0.0 if self._is_constant else float(self._pool.scaling.scale[-1])
        return {
            "best_loss": self._loss.in_units(self._best_loss, spread),
            "loss": self._loss.in_units(loss, spread),
            "n_species": sum(map(len, species)) / len(species),
            "largest_species": sum(each["n_individuals"].max() for each in species) / len(species),
            "n_evaluations": self.n_evaluations,
        }

    def _advance_on_workers(self, n_generations: int) -> History:
        generations = range(self._generation, self._generation + n_generations)
        results, rows = self._evolved(generations), []
        for reports in zip(*(reports for _, reports in results), strict=True):
            if not self.stop_reason:
                rows.append(self._judge(reports))
        if len(rows) < n_generations:  # A warm start goes on from where the history ends.
            results = self._evolved(generations[: len(rows)])
        for member, (population, _) in zip(self._members, results, strict=True):
            member.population = population
        return rows

    def _evolved(self, generations: range) -> list[tuple[Population, list[Report]]]:
        task = partial(Member.advance_alone, generations=generations)
        return self._workers.map(task, self._members)

    def _advance_on_threads(self, threads: Threads) -> list[Report]:
        """Let the threads share the members if there are enough, and else each one's genomes."""
        buffers, members = self._buffers_for(threads.count), self._members
        if not self._step_seconds:
            members[0].compile_kernels(buffers[0])
        if not len(members) >= threads.count > 1:
            return [member.advance(self._generation, threads, buffers) for member in members]
        reports: dict[int, Report] = {}

        def task(worker: int, start: int, stop: int) -> None:
            with Threads() as alone:
                for index in range(start, stop):
                    own = [buffers[worker]]
                    reports[index] = members[index].advance(self._generation, alone, own)

        threads.share(task, len(members), len(members) * members[0].work)
        return [reports[index] for index in range(len(members))]

    def _buffers_for(self, n_threads: int) -> list[Buffers]:
        while len(self._buffers) < n_threads:
            n_blocks = len(self._sample(0).target)  # A sample of all observations is the largest.
            self._buffers.append(new_buffers(self._settings, n_blocks))
        return self._buffers
