"""How long a fit may go on, and how much of that time is left for finishing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from skevo.kernels.clock import now

# These are rules of thumb.
# The share of `max_time` that is left for polishing the final model, and the most that a run may
# ask for instead.
_FINISHING_SHARE, _LARGEST_SHARE = 0.05, 0.5

# Each run after the first takes at least about so many seconds to finish.
_FURTHER_RUN_SECONDS = 0.15
# Workers report after about so many seconds, which bounds the work that Ctrl-C loses.
_REPORT_SECONDS = 4.0
# The first generations cost less than later ones, so a time holds for only so many more
# generations than have been made.
_FORESEEN_GENERATIONS = 25


@dataclass(frozen=True)
class Budget:
    """When to stop. None is no limit."""

    generations: int | None
    max_time: float | None
    started: float

    @property
    def seconds_left(self) -> float:
        if self.max_time is None:
            return math.inf
        return max(0.0, self.started + self.max_time - now())

    def generations_left(self, done: int) -> float:
        return math.inf if self.generations is None else self.generations - done

    def room(self, n_made: int, generation_seconds: float, asked: Sequence[float]) -> int:
        """Give the generations that may be made before the next look at the clock, if any.

        `n_made` have been timed, and each run has `asked` for some seconds to finish in.
        """
        spare = self.seconds_left - self._reserve(asked)
        if spare <= generation_seconds:
            return 0
        affordable = min(spare / 2, _REPORT_SECONDS) / (generation_seconds or 1e-9)
        return max(1, min(int(affordable), _FORESEEN_GENERATIONS + n_made))

    def _reserve(self, asked: Sequence[float]) -> float:
        """Keep the seconds `asked` for finishing, unless they are too many or mostly gone."""
        limit = self.max_time or 0.0
        further = min(_FURTHER_RUN_SECONDS * (len(asked) - 1), _LARGEST_SHARE * limit)
        wanted = max(sum(asked), further)
        is_affordable = wanted <= min(_LARGEST_SHARE * limit, 2 * self.seconds_left)
        return max(_FINISHING_SHARE * limit, wanted if is_affordable else 0.0)
