"""Run a genome over blocks of rows.

A node's slot is its row in `inputs`, or, counting on from there, its row in `values`.
"""

import numpy as np

from skevo.kernels.arrays import Floats
from skevo.kernels.jit import helper, inlined
from skevo.kernels.simd import Lanes, load, store, total, zeros
from skevo.neat.activations import GAINS, activate
from skevo.neat.genome import Genes
from skevo.neat.samples import Sample
from skevo.neat.workspace import Workspace


@inlined
def value_at(slot: int, inputs: Floats, values: Floats) -> Lanes:
    return load(inputs, slot) if slot < len(inputs) else load(values, slot - len(inputs))


@helper
def forward(genome: Genes, inputs: Floats, values: Floats, sums: Floats) -> int:
    """Compute every node on one block. Returns the output's row in `values`."""
    node, z = 0, zeros()
    for position in range(len(genome)):
        gene = genome[position]
        weight = gene.weight if gene.enabled else np.float32(0)
        z = z + weight * value_at(gene.source, inputs, values)
        if position + 1 == len(genome) or genome[position + 1].target != gene.target:
            z = z * GAINS[gene.activation]
            store(sums, node, z)
            store(values, node, activate(gene.activation, z))
            node, z = node + 1, zeros()
    return node - 1


@helper
def find_residuals(genome: Genes, sample: Sample, workspace: Workspace) -> None:
    """Leave the target minus the genome's output in the workspace."""
    for block in range(len(sample.inputs)):
        values = workspace.values[min(block, len(workspace.values) - 1)]
        output = forward(genome, sample.inputs[block], values, workspace.sums)
        store(workspace.residuals, block, load(sample.target, block) - load(values, output))


@helper
def mean_square(residuals: Floats, weight: Floats) -> float:
    """The loss, which is infinite rather than NaN."""
    squares = zeros()
    for block in range(len(weight)):
        residual = load(residuals, block)
        squares = squares + load(weight, block) * residual * residual
    loss = np.float64(total(squares))
    return loss if loss < np.inf else np.inf
