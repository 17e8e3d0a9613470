"""Tell when a population of networks has stalled for long enough to start afresh."""

import numpy as np

from skevo.kernels.arrays import Doubles

# The first population may stall for so many generations, and each later one for twice as many as
# the one before. It is the niching paper's patience with a species.
_FIRST_PATIENCE = 15


class Stall:
    """Waits for `restart_after` generations without a new best, or for ever if that is None."""

    def __init__(self, restart_after: int | None) -> None:
        self._patience = restart_after
        self.restart()

    @property
    def is_due(self) -> bool:
        return self._n_stalled == self._patience

    def restart(self) -> None:
        self._records, self._n_stalled = np.array(np.inf), 0

    def note(self, losses: Doubles) -> None:
        marks = self._marks(np.sort(losses))
        self._n_stalled = 0 if (marks < self._records).any() else self._n_stalled + 1
        self._records = np.fmin(self._records, marks)

    def _marks(self, ordered: Doubles) -> Doubles:
        return ordered[:1]


class GrowingStall(Stall):
    """Waits at least as long as the progress took, so that slow problems get their time."""

    def __init__(self) -> None:
        self._n_populations = 0
        super().__init__(None)

    @property
    def is_due(self) -> bool:
        patience = _FIRST_PATIENCE * 2 ** (self._n_populations - 1)
        return self._n_stalled >= max(patience, self._age - self._n_stalled)

    def restart(self) -> None:
        super().restart()
        self._n_populations, self._age = self._n_populations + 1, 0

    def note(self, losses: Doubles) -> None:
        super().note(losses)
        self._age += 1

    def _marks(self, ordered: Doubles) -> Doubles:
        """A noisy fitness sets its record by luck, so a better median is progress too."""
        return ordered[[0, len(ordered) // 2]]
