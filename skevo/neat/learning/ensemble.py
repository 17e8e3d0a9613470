"""One fit: the members evolve in step, and the best average of their champions is kept."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from skevo.base.fitted import Fitted
from skevo.base.protocols import History
from skevo.intervals import calibrate
from skevo.kernels.clock import now
from skevo.kernels.random import derive_key
from skevo.kernels.threads import Threads
from skevo.kernels.workers import Workers
from skevo.losses import Loss
from skevo.neat.learning.averaging import average
from skevo.neat.learning.bags import Bagging
from skevo.neat.learning.calibrating import held_out_errors, training_errors
from skevo.neat.learning.checkpoint import Checkpoint
from skevo.neat.learning.evaluation import Buffers, new_buffers
from skevo.neat.learning.founders import Ridge
from skevo.neat.learning.last_pass import LastPass, Mixture, last_pass_size
from skevo.neat.learning.limits import find_limits
from skevo.neat.learning.member import Member, Report
from skevo.neat.learning.offset import best_offset
from skevo.neat.learning.preparation import prepare, rejoin
from skevo.neat.learning.samples import RowBlocks
from skevo.neat.learning.validation import Validation, residuals_of
from skevo.neat.network import NO_LIMITS, Network
from skevo.networks.activations import IDENTITY, LOGISTIC
from skevo.networks.genome import Genes
from skevo.networks.population import Population, Records, found, new_population
from skevo.networks.settings import NEATSettings, is_guided
from skevo.storage.state import State, require
from skevo.tables.rows import TrainingRows

_SPECIES_COLUMNS = ["generation", "run", "species", "size"]

# A fit is exact if float32 rounding explains its errors: this mean square on the scaled target, and
# this relative error on every row. They allow for about 8 and 80 units in the last place.
_EXACT_LOSS = 1e-12
_EXACT_ROW = 1e-5
# A stored loss that comes out again to within this share shows that the rows are the same.
_SAME_LOSS = 1e-5
# The rows are checked in parts of this many, so that the first miss ends the check.
_ROWS_AT_ONCE = 2**14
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
    """The shared estimator steps this as its `skevo.base.protocols.Run`."""

    def __init__(
        self,
        rows: TrainingRows,
        texts: list[str],
        settings: NEATSettings,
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
        pool, scaling, ridge = prepare(rows, settings, loss, previous.scaling if previous else None)
        loss = loss.with_spread(scaling.scale[-1])
        if ridge is not None:
            settings = settings._replace(linear_penalty=ridge.alpha / max(ridge.error, _EXACT_LOSS))
        self._rows, self._scaling, self._settings, self._loss = rows, scaling, settings, loss
        self._texts, self._pool, self._workers = texts, pool, workers
        self._limits = find_limits(rows.y, ridge.error, loss.is_logged) if ridge else NO_LIMITS
        self._linear_error = min(ridge.error, 1.0) if ridge else 1.0
        self._is_constant = bool((loss.response(rows.y) == scaling.centre[-1]).all())

        bagging = previous.bagging if previous else Bagging(seed)
        self._bagging = bagging.for_fit(pool.keys, settings.validation_fraction, settings.n_members)
        out_of_bag = self._bagging.out_of_bag(pool.keys, settings.n_members)
        self._validation = Validation(pool, out_of_bag, settings.max_samples, loss)
        self._preparing_seconds = now() - started
        self._members: list[Member] = []
        rng = np.random.default_rng(seed)
        for index, is_out in enumerate(out_of_bag):
            bag = self._sample(index, ~is_out)
            population = previous.populations[index] if previous else self._found(bag, ridge, rng)
            judging, key = self._validation.samples[index], derive_key(seed, index)
            self._members.append(Member(population, bag, judging, settings, loss, key))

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
        """The last pass is worth its preparation once the evolution has had as much time."""
        evolving, preparing = sum(self._step_seconds), self._preparing_seconds
        wants_rules = self._settings.max_rules and self._validation.is_out_of_bag
        return (
            preparing + _LAST_PASS_SHARE * evolving if wants_rules and evolving > preparing else 0.0
        )

    def advance(self, threads: Threads, most: int) -> History:
        """The first generation is made here, so that no worker has to compile."""
        if self._step_seconds and min(self._workers.count, len(self._members)) > 1:
            return self._advance_on_workers(min(most, self._settings.patience - self._stale))
        return [self._judge(self._advance_on_threads(threads))]

    def finish(self, seconds: float) -> Network:
        """Average the best champions, after a last pass for as long as `seconds` last."""
        mixture = Mixture.mean_of([] if self._is_constant else self._best)
        is_validated = self._validation.is_out_of_bag and not self._is_constant
        # A last pass takes about as long to prepare as the evolution did.
        if is_validated and not self._is_exact and seconds > self._preparing_seconds:
            mixture = self._last_pass(now() + seconds).improve(self._best)
        held_out = mixture.held_out or self._best_held_out
        offset = best_offset(held_out, self._loss) if is_validated else 0.0
        network = self._network(mixture, offset)
        if self._loss.is_for_labels:
            return network
        if is_validated:
            errors = held_out_errors(held_out, offset, network)
        else:
            n_links = network.complexity / len(self._best)
            errors = training_errors(self._rows, network, n_links, self._linear_error)
        return replace(network, calibration=calibrate(errors, bool(self._rows.y.min() >= 0)))

    def records(self) -> dict[str, pd.DataFrame]:
        sizes = np.concatenate(self._species_sizes)
        return {"species_sizes": pd.DataFrame(sizes, columns=_SPECIES_COLUMNS)}

    def checkpoint(self) -> Callable[[], State]:
        # The parents are of no more use, and hold half of the memory.
        populations = [m.population._replace(parents=m.population.current) for m in self._members]
        parts = self._texts, is_guided(self._settings), self._scaling, self._bagging, populations
        return Checkpoint(*parts, self._best, self._best_loss).to_state

    def _network(self, mixture: Mixture, offset: float = 0.0) -> Network:
        network = average(mixture.genomes, mixture.shares, self._scaling, offset)
        return replace(network, limits=self._limits, is_logged=self._loss.is_logged)

    def _last_pass(self, deadline: float) -> LastPass:
        # One champion finds the hard rows, as the whole ensemble would take long on a large table.
        scout = replace(self._network(Mixture.mean_of(self._best[:1])), limits=NO_LIMITS)
        size = last_pass_size(self._settings)
        pool = rejoin(self._rows, self._pool, scout, size, self._loss)
        return LastPass(pool, self._bagging, self._settings, self._loss, deadline)

    def _sample(self, member: int, allowed: Any = True) -> RowBlocks:
        """Draw a member's own sample of the allowed observations."""
        start = member / self._settings.n_members
        return self._pool.sample(*self._pool.draw(self._settings.max_samples, start, allowed))

    def _found(self, bag: RowBlocks, ridge: Ridge | None, rng: np.random.Generator) -> Population:
        """Start from ridge regression, or else as the paper does, from random weights."""
        population, n_inputs = new_population(self._settings), self._settings.n_inputs
        if ridge is None:
            weights = rng.uniform(-1, 1, (self._settings.population_size, n_inputs))
            found(population.current, n_inputs, np.arange(n_inputs), weights, LOGISTIC)
        else:
            weights = ridge.weights(bag, self._loss)
            found(population.current, n_inputs, ridge.inputs, weights, IDENTITY)
        return population

    def _resume(self, fitted: Fitted, previous: Checkpoint) -> None:
        self._generation, self.n_evaluations = len(fitted.history), fitted.n_evaluations
        self._species_sizes = [species_sizes(fitted).to_numpy()]
        assert isinstance(fitted.model, Network)
        self._limits = self._limits.union(fitted.model.limits)
        judge = partial(residuals_of, buffers=self._buffers_for(1)[0])
        self._validation.observe(map(judge, previous.best, self._validation.samples))
        self._keep(previous.best, self._validation.loss())
        if not math.isclose(self._best_loss, previous.best_loss, rel_tol=_SAME_LOSS):
            # The rows have changed, so earlier fitness is no longer a mark to beat.
            for population in previous.populations:
                population.species["best_fitness"] = population.status["best_fitness"] = 0.0

    def _is_luck(self) -> bool:
        """The first hidden nodes must gain more than luck could, so that noise gets none."""
        is_linear = all(genome["target"][-1] == self._settings.n_inputs for genome in self._best)
        return is_linear and self._validation.loss(without_luck=True) >= self._best_loss

    def _keep(self, champions: list[Genes], loss: float) -> None:
        self._best, self._best_loss, self._stale = champions, loss, 0
        self._best_held_out = self._validation.held_out()
        self._is_exact = loss < _EXACT_LOSS and self._fits_every_row()

    @np.errstate(all="ignore")
    def _fits_every_row(self) -> bool:
        network = self._network(Mixture.mean_of(self._best))
        centre, spread = self._scaling.centre[-1], self._scaling.scale[-1]
        X, y = self._rows.as_predicted().X, self._rows.y
        for start in range(0, len(y), _ROWS_AT_ONCE):
            span = slice(start, start + _ROWS_AT_ONCE)
            errors = self._loss.residuals(
                y[span], network.predict(X[network.features, span]), spread
            )
            distances = np.abs(self._loss.response(y[span]) - centre) / spread
            if not (np.abs(errors) <= _EXACT_ROW * (1 + distances)).all():
                return False
        return True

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
        self._note_sizes(species)
        self._generation += 1
        spread = 0.0 if self._is_constant else float(self._scaling.scale[-1])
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

    def _note_sizes(self, species: list[Records]) -> None:
        for member, living in enumerate(species):
            sizes = np.empty((len(_SPECIES_COLUMNS), len(living)), np.int32)
            sizes[0], sizes[1] = self._generation, member
            sizes[2], sizes[3] = living["label"], living["n_individuals"]
            self._species_sizes.append(sizes.T)
