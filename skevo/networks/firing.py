"""Run a genome as it stands, a row at a time and in float64, with nothing to set up first."""

from skevo.kernels.arrays import Doubles
from skevo.kernels.jit import inlined, kernel
from skevo.networks.activations import GAINS, activate_one
from skevo.networks.genome import Genes


@inlined
def fire(genome: Genes, values: Doubles) -> None:
    """Fill in `values`, which has a place for each slot, from the bias's 1 and the inputs."""
    total = 0.0
    for position in range(len(genome)):
        gene = genome[position]
        if gene.enabled:
            total += gene.weight * values[gene.source]
        if position + 1 == len(genome) or genome[position + 1].target != gene.target:
            values[gene.target] = activate_one(gene.activation, GAINS[gene.activation] * total)
            total = 0.0


@kernel
def fire_row(genome: Genes, values: Doubles) -> None:
    fire(genome, values)


@kernel
def fire_rows(genome: Genes, values: Doubles, rows: Doubles, outputs: Doubles) -> None:
    n_outputs = outputs.shape[1]
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            values[1 + column] = rows[row, column]
        fire(genome, values)
        for column in range(n_outputs):
            outputs[row, column] = values[len(values) - n_outputs + column]
