"""Tell how long a population of networks has stalled, and when it should start afresh."""

import math
from typing import Literal

# The first population may be stuck for so many generations, and each later one for twice as many
# as the one before. It is the niching paper's patience with a species.
_FIRST_PATIENCE = 15


class RestartPolicy:
    """Follows each generation's best loss. `restart_after` is as in `evolve`."""

    def __init__(self, restart_after: int | Literal["auto"] | None) -> None:
        self._restart_after, self._n_populations = restart_after, 0
        self.restart()

    @property
    def is_due(self) -> bool:
        if self._restart_after != "auto":
            return self._n_without_record == self._restart_after
        # Waiting as long as the progress took gives slow problems their time.
        patience = _FIRST_PATIENCE * 2 ** (self._n_populations - 1)
        return self.n_stuck >= max(patience, self._age - self.n_stuck)

    def restart(self) -> None:
        self._n_populations += 1
        self._record, self._last = math.inf, math.nan
        self._age = self._n_without_record = self.n_stuck = 0

    def note(self, best: float) -> None:
        # A noisy fitness sets its record by luck, so only a best that repeats counts as stuck.
        self.n_stuck = self.n_stuck + 1 if best == self._last else 0
        self._n_without_record = 0 if best < self._record else self._n_without_record + 1
        self._record, self._last, self._age = min(self._record, best), best, self._age + 1
