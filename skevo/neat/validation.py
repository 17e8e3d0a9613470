"""The loss of the runs' average, estimated on each row from the runs that did not see it."""

from collections.abc import Sequence

import numpy as np

from skevo.neat.generation import score
from skevo.neat.genome import Genes
from skevo.neat.samples import Indices, Sample
from skevo.neat.workspace import Workspace

# On a handful of rows, chance could otherwise correct the loss to nothing.
_LEAST_SHARE = 0.1


class Validation:
    """`sample` holds the first rows of the table, and `bags` the rows that each run evolves on.

    If the runs leave out no row, the loss is that on the training rows.
    """

    def __init__(self, sample: Sample, bags: Sequence[Indices]) -> None:
        self.sample = sample
        positions = np.arange(sample.target.size)
        unseen = np.array([~np.isin(positions, bag) for bag in bags]) & (positions < sample.n_rows)
        self._judges = unseen if unseen.any() else np.ones_like(unseen)
        counts = self._judges.sum(axis=0)
        weight = sample.weight.ravel() * (counts > 0)
        self._weight = weight / (weight.sum(dtype=float) or 1.0)
        self._counts = np.maximum(counts, 1)
        # An average of a few runs varies more than that of all; this much of their variance.
        self._excess = (1 / self._counts - 1 / len(bags)) / np.maximum(counts - 1, 1)
        self._residuals = np.zeros(unseen.shape)

    def observe(self, run: int, genome: Genes, workspace: Workspace) -> None:
        """Let `genome` stand for one run from now on."""
        score(genome, self.sample, workspace)
        residuals = workspace.residuals[: len(self.sample.target)].ravel()
        np.copyto(self._residuals[run], residuals, where=self._judges[run])

    def loss(self) -> float:
        mean = self._residuals.sum(axis=0) / self._counts
        scatter = (self._residuals**2).sum(axis=0) - self._counts * mean**2
        plain, excess = self._weight @ mean**2, self._weight @ (self._excess * scatter)
        return float(max(plain - excess, _LEAST_SHARE * plain))
