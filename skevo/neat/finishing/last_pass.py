"""After the evolution, refit the champions on all rows and add rules for what they miss."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skevo.kernels.arrays import Doubles
from skevo.kernels.clock import now
from skevo.losses import Loss
from skevo.neat.data.bags import Bagging
from skevo.neat.data.samples import Indices, Pool
from skevo.neat.evolving.evaluation import as_fitness, new_buffers, reweighted_for, score
from skevo.neat.evolving.training import train
from skevo.neat.evolving.validation import HeldOut
from skevo.neat.finishing.rules.bins import find_bins
from skevo.neat.finishing.rules.blending import best_blend
from skevo.neat.finishing.rules.boosting import Booster, Predictions, split_into_folds
from skevo.neat.finishing.rules.conjunctions import as_genome
from skevo.neat.settings import UNLIMITED, FitSettings
from skevo.networks.genome import Genes

# A refit takes this many times the steps of a generation. On the development tables, more steps
# gain a little and cost time. Labels are noisier, and are fitted best with fewer.
_REFIT_LENGTH, _REFIT_LENGTH_FOR_LABELS = 16, 6
# The rest are rules of thumb.
_MOST_SAMPLES = 16  # The pass sees at most this many times `max_samples` rows.
_MOST_INPUTS = 100  # Rules read at most so many inputs.
# Rules are sought only if this share of the rows is out of some bag, and on at least so many rows.
# On fewer, they did more harm than good. Labels gain from them sooner than numbers do.
_LEAST_JUDGED, _FEWEST_ROWS, _FEWEST_LABELS = 0.8, 300, 100


def last_pass_size(settings: FitSettings) -> int:
    return min(_MOST_SAMPLES * settings.max_samples, UNLIMITED)


class Mixture(NamedTuple):
    """The model is the sum of these genomes, each times its share."""

    genomes: list[Genes]
    shares: list[float]
    held_out: HeldOut | None = None

    @classmethod
    def mean_of(cls, genomes: list[Genes]) -> "Mixture":
        return cls(genomes, [1 / len(genomes) for _ in genomes])


class LastPass:
    """Refits copies of the champions, so a warm start validates none on a row that it has seen."""

    def __init__(
        self, pool: Pool, bagging: Bagging, settings: FitSettings, loss: Loss, deadline: float
    ) -> None:
        chosen, weight = pool.draw(last_pass_size(settings))
        self._pool, self._chosen, self._weight = pool, chosen, weight
        self._sample, self._keys = pool.sample(chosen, weight), pool.keys[chosen]
        self._out_of_bag = bagging.out_of_bag(self._keys, settings.n_members)
        self._buffers = new_buffers(settings._replace(n_candidates=0), len(self._sample.target))
        self._settings, self._loss, self._n_inputs = settings, loss, settings.evolution.n_inputs
        self._seed, self._deadline = bagging.seed, deadline

    def improve(self, champions: Sequence[Genes]) -> Mixture:
        """Give the model, with held-out predictions of its own if it has rules."""
        halfway = self._halfway()
        refitted = [
            self._refit(member, genome) if now() < halfway else genome
            for member, genome in enumerate(champions)
        ]
        if booster := self._booster(refitted):
            share, rules, blended = best_blend(self._predictions(champions, refitted), booster)
            if rules:
                genome = as_genome(rules, booster.bins, self._n_inputs)
                shares, out = [share / len(refitted)] * len(refitted), booster.folds.any(axis=0)
                held_out = HeldOut(
                    self._pool, self._chosen[out], self._weight[out], blended.held_out[out]
                )
                return Mixture([*refitted, genome], [*shares, 1.0], held_out)
        return Mixture.mean_of(refitted)

    def _booster(self, genomes: Sequence[Genes]) -> Booster | None:
        """Prepare to find rules, if they are wanted and can be validated in time."""
        settings, is_judged = self._settings, self._out_of_bag.any(axis=0)
        room = min(settings.max_rules, settings.n_members * settings.evolution.max_nodes)
        fewest = _FEWEST_LABELS if self._loss.is_for_labels else _FEWEST_ROWS
        can_validate = len(self._keys) >= fewest and is_judged.mean() >= _LEAST_JUDGED
        if not (room and can_validate and self._n_inputs > 1 and now() < self._deadline):
            return None
        bins = find_bins(self._sample, _most_read(genomes, self._n_inputs))
        folds = split_into_folds(self._keys) & is_judged
        return Booster(self._sample, bins, folds, self._loss, room, self._seed, self._halfway())

    def _halfway(self) -> float:
        """Give a stage's deadline: half of the time left, as writing out rules takes some too."""
        return (now() + self._deadline) / 2

    def _refit(self, member: int, genome: Genes) -> Genes:
        """Train a copy of a champion. Past `max_samples`, more rows bring no more steps."""
        settings, buffers = self._settings, self._buffers
        if not settings.training_steps:
            return genome
        genome, sample = genome.copy(), reweighted_for(genome, self._sample, self._loss, buffers)
        length: float = _REFIT_LENGTH_FOR_LABELS if self._loss.is_for_labels else _REFIT_LENGTH
        length *= math.sqrt(min(1, settings.max_samples / sample.n_rows))
        longer = settings._replace(training_steps=math.ceil(length * settings.training_steps))
        first = member * len(sample.target) // settings.n_members
        fitness = as_fitness(score(genome, sample, buffers))
        train(genome, fitness, first, sample, buffers, longer, 1.0)
        return genome

    def _predictions(self, champions: Sequence[Genes], refitted: Sequence[Genes]) -> Predictions:
        fitted = np.mean([self._predict(genome) for genome in refitted], axis=0)
        sums = sum(
            self._predict(each) * is_out
            for each, is_out in zip(champions, self._out_of_bag, strict=True)
        )
        n_out = self._out_of_bag.sum(axis=0)
        return Predictions(fitted, np.divide(sums, n_out, out=fitted.copy(), where=n_out > 0))

    def _predict(self, genome: Genes) -> Doubles:
        score(genome, self._sample, self._buffers)
        return self._sample.flat(self._sample.target - self._buffers.residuals)


def _most_read(genomes: Sequence[Genes], n_inputs: int) -> Indices:
    """Choose the features whose links weigh the most."""
    genes = np.concatenate(genomes)
    strength = np.bincount(genes["source"], np.abs(genes["weight"]), n_inputs)[1:n_inputs]
    return 1 + np.sort(np.argsort(-strength, kind="stable")[:_MOST_INPUTS])
