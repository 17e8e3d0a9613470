"""The scratch arrays of one thread."""

from typing import NamedTuple

import numpy as np

from skevo.kernels.arrays import Floats, aligned_zeros
from skevo.kernels.random import Stream, new_stream
from skevo.kernels.simd import BLOCK
from skevo.neat.genome import GENE, MAX_FAN_IN, Genes, capacity, record_type
from skevo.neat.population import Records
from skevo.neat.settings import Settings

WHEEL = record_type(member=np.int64, reach=np.float64)


class Workspace(NamedTuple):
    stream: Stream
    wheel: Records  # for drawing parents
    values: Floats  # (block, node, row); only growth needs more than one block
    sums: Floats  # (node, row): what went into each activation
    deltas: Floats  # (node, row): the loss's derivative by each value
    residuals: Floats  # (block, row)
    candidates: Genes  # the links into two would-be nodes
    optimiser: Floats  # five numbers for each gene


def new_workspace(settings: Settings, population_size: int, n_blocks: int) -> Workspace:
    n_nodes = settings.max_nodes + 1
    return Workspace(
        new_stream(),
        np.zeros(population_size, WHEEL),
        aligned_zeros(n_blocks if settings.n_candidates else 1, n_nodes, BLOCK),
        aligned_zeros(n_nodes, BLOCK),
        aligned_zeros(n_nodes, BLOCK),
        aligned_zeros(n_blocks, BLOCK),
        np.zeros((2, MAX_FAN_IN + 1), GENE),
        aligned_zeros(5, capacity(settings.n_inputs, settings.max_nodes)),
    )
