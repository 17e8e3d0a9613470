"""From the training rows to what the runs work on: a scaling, a sample each, and a validation."""

from typing import NamedTuple

import numpy as np

from skevo.base.protocols import TrainingRows
from skevo.checks.parameters import check_memory
from skevo.kernels.simd import BLOCK
from skevo.neat.founders import Ridge, choose_ridge
from skevo.neat.genome import GENE, capacity
from skevo.neat.samples import Sample, bag_size, draw_bags, repeat_rows, take_sample
from skevo.neat.scaling import Scaling, min_max_scaling, squashing_scaling, standard_scaling
from skevo.neat.settings import Plan, Settings
from skevo.neat.validation import Validation

# The runs draw from this many times the rows that they need, so that some are left to validate.
_SPARE_ROWS = 2
# Hidden nodes gain from squashed features more than ridge regression shows. They are given up
# only if they raise its loss by this factor.
_SQUASHING_ALLOWANCE = 1.15


class Prepared(NamedTuple):
    scaling: Scaling
    samples: list[Sample]
    validation: Validation
    ridge: Ridge | None  # None for the paper's networks
    is_constant: bool  # the target


def prepare(
    rows: TrainingRows,
    settings: Settings,
    plan: Plan,
    scaling: Scaling | None,
    rng: np.random.Generator,
) -> Prepared:
    """`scaling` is that of an earlier fit, or None to learn one."""
    if plan.max_samples is not None:
        rows = rows.head(_SPARE_ROWS * plan.n_runs * plan.max_samples)
    if plan.validation_fraction > 0:
        rows = repeat_rows(rows, rng)
    n_seen = bag_size(len(rows.y), plan.validation_fraction, plan.max_samples)
    _check_room(settings, plan, n_seen)
    judged = np.arange(len(rows.y))[: plan.max_samples]
    ridge = None
    if not settings.guided:
        scaling = scaling or min_max_scaling(rows)
    elif scaling is None:
        scaling, ridge = _choose_scaling(rows, judged)
    else:
        ridge = choose_ridge(take_sample(rows, judged, scaling))
    bags = draw_bags(len(rows.y), n_seen, plan.n_runs, rng)
    samples = [take_sample(rows, bag, scaling) for bag in bags]
    validation = Validation(take_sample(rows, judged, scaling), bags)
    return Prepared(scaling, samples, validation, ridge, bool((rows.y == scaling.centre[-1]).all()))


def _choose_scaling(rows: TrainingRows, judged: np.ndarray) -> tuple[Scaling, Ridge]:
    standard = standard_scaling(rows)
    ridge = choose_ridge(take_sample(rows, judged, standard))
    squashing = squashing_scaling(rows, standard)
    if squashing.squashed.any():
        squashed_ridge = choose_ridge(take_sample(rows, judged, squashing))
        if squashed_ridge.loss < _SQUASHING_ALLOWANCE * ridge.loss:
            return squashing, squashed_ridge
    return standard, ridge


def _check_room(settings: Settings, plan: Plan, n_rows: int) -> None:
    genomes = 2 * plan.population_size * capacity(settings.n_inputs, settings.max_nodes)
    sample = 4 * (n_rows + BLOCK) * (settings.n_inputs + 8)
    workspace = 4 * (n_rows * bool(settings.n_candidates) + 3 * BLOCK) * settings.max_nodes
    advice = "Lower population_size, n_runs, max_nodes or max_samples."
    check_memory(plan.n_runs * (genomes * GENE.itemsize + sample) + workspace, advice)
