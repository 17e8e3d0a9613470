"""The island model: several runs of one fit, which exchange their best trees between epochs.

Epochs end at fixed generations, so the result is the same however the runs are sent to workers.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle
from statistics import fmean
from typing import Any, Protocol

import pandas as pd

from skevo.base.fitted import Fitted
from skevo.base.protocols import History
from skevo.kernels.clock import now
from skevo.kernels.threads import Threads
from skevo.kernels.workers import Workers
from skevo.storage.state import State, read_list
from skevo.symbolic.model.front import Front
from skevo.tables.rows import TrainingRows

MOST_ISLANDS = 1024
# At the defaults, an island was measured to take 20 MB on 200 rows, and 31 MB on 20,000.
BYTES_PER_ISLAND = 30e6

# These are rules of thumb.
# The first epoch has so many generations. Each later one is twice as long as the last, up to the
# limit, as news is frequent early on and a long search should seldom be held up.
_FIRST_EPOCH, _LONGEST_EPOCH = 25, 200
# Starting the islands may take this share of the time.
_STARTING_SHARE = 0.25
# An island takes about so many seconds to offer its formulas, and the offers get this share of the
# time for finishing.
_OFFER_SECONDS, _OFFERS_SHARE = 0.25, 0.7
# The best island's offers make the front, and so many of each other's compete with them.
_TAKEN_OFFERS = 4
# Only the runner-up makes offers from further behind the best island than this, in deviance.
_FAR_BEHIND = 150.0


class Island(Protocol):
    """A run of a search or of a template. It pickles whole, but for its scratch memory."""

    stop_reason: str | None

    @property
    def n_evaluations(self) -> int:
        """The trees scored in this call of `fit`."""

    @property
    def standing(self) -> tuple[float, float]:
        """Its best formula's criterion, in deviance, and then its loss. Lower is better."""

    def resume(self, previous: Fitted, population: State) -> None: ...

    def step(self, threads: Threads) -> dict[str, Any]:
        """Make and score one generation, well within a second, and give its row of `history_`."""

    def emigrants(self) -> Any: ...

    def welcome(self, emigrants: Sequence[Any]) -> None:
        """Take in some of the other islands' emigrants, which come in the order of a ring."""

    def offers(self, seconds: float) -> list[Any]:
        """List its formulas, the best first. They are polished while time lasts."""

    def finish(self, seconds: float, offers: list[Any] | None = None) -> Front:
        """Select among the `offers` of all islands, or else among its own formulas."""

    def checkpoint(self) -> Callable[[], State]: ...


class Archipelago:
    """Implements `skevo.base.protocols.Run`, with one island or many on the same rows."""

    def __init__(
        self, islands: list[Island], rows: TrainingRows, workers: Workers, previous: Fitted | None
    ) -> None:
        self._islands, self._rows, self._workers = islands, rows, workers
        self._latest: dict[int, dict[str, Any]] = {}  # This is each island's last row of history.
        self._generation, self._epoch_end = 0, _FIRST_EPOCH
        self.n_evaluations = self._earlier_evaluations = previous.n_evaluations if previous else 0
        self.stop_reason: str | None = None
        if previous:
            first = previous.population
            others = read_list(first, "other_islands", dict) if "other_islands" in first else []
            for island, population in zip(islands, cycle([first, *others])):
                island.resume(previous, population)

    @property
    def finishing_seconds(self) -> float:
        return 0.0 if len(self._islands) == 1 else 2 * _OFFER_SECONDS / _OFFERS_SHARE

    def advance(self, threads: Threads, most: int) -> History:
        histories = self._evolve(threads, most)
        exact = [at for at in histories if self._islands[at].stop_reason == "exact_fit"]
        n_made = max(map(len, histories.values()))
        if exact:  # The others may have run ahead on their workers, so they are dropped.
            first = min(exact, key=lambda at: len(histories[at]))
            self._islands, n_made = [self._islands[first]], len(histories[first])
        rows = [self._merged_row(histories, made) for made in range(n_made)]
        self._generation += n_made
        self.n_evaluations = rows[-1]["n_evaluations"]
        if all(each.stop_reason for each in self._islands):
            self.stop_reason = self._islands[0].stop_reason
        elif self._generation == self._epoch_end:
            self._epoch_end += min(self._epoch_end + _FIRST_EPOCH, _LONGEST_EPOCH)
            self._migrate()
        return rows

    def finish(self, seconds: float) -> Front:
        """Select among the offers of the leading islands, as many as there is time for."""
        islands = self._islands
        islands.sort(key=lambda each: each.standing)
        deadline, n_workers = now() + seconds, self._workers.count
        n_rounds = int(min(_OFFERS_SHARE * seconds / _OFFER_SECONDS, len(islands)))
        n_near = sum(each.standing[0] <= islands[0].standing[0] + _FAR_BEHIND for each in islands)
        asked = islands[: min(n_rounds * n_workers, max(n_near, 2))]
        if len(asked) <= 1:
            return islands[0].finish(seconds)
        task = partial(_with_offers, _OFFERS_SHARE * seconds / math.ceil(len(asked) / n_workers))
        results = self._workers.map(task, asked, self._rows) if n_workers > 1 else map(task, asked)
        islands[: len(asked)], (offers, *others) = zip(*results, strict=True)
        offers = offers + [offer for own in others for offer in own[:_TAKEN_OFFERS]]
        return islands[0].finish(max(deadline - now(), 0.0), offers)

    def records(self) -> dict[str, pd.DataFrame]:
        return {}

    def checkpoint(self) -> Callable[[], State]:
        first, *others = (island.checkpoint() for island in self._islands)
        if not others:
            return first
        return lambda: first() | {"other_islands": [write() for write in others]}

    def _evolve(self, threads: Threads, most: int) -> dict[int, History]:
        """Advance the islands that have not stopped, and give their new rows by their places.

        The first generation is made here, so that no worker has to compile.
        """
        islands, is_first = self._islands, not self._generation
        active = [at for at, each in enumerate(islands) if is_first or not each.stop_reason]
        if is_first or min(self._workers.count, len(active)) == 1:
            return {at: [_stepped(islands[at], threads)] for at in active}
        task = partial(_evolved_alone, min(most, self._epoch_end - self._generation))
        results = self._workers.map(task, [islands[at] for at in active], self._rows)
        histories = {}
        for at, result in zip(active, results, strict=True):
            islands[at], histories[at] = result
        return histories

    def _merged_row(self, histories: dict[int, History], made: int) -> dict[str, Any]:
        """Give the lowest loss of any island, all their evaluations, and the means of the rest."""
        self._latest |= {at: own[made] for at, own in histories.items() if made < len(own)}
        rows = list(self._latest.values())
        names = dict.fromkeys(name for row in rows for name in row)
        return {name: fmean(row[name] for row in rows if name in row) for name in names} | {
            "best_loss": min(row["best_loss"] for row in rows),
            "n_evaluations": self._earlier_evaluations + sum(row["n_evaluations"] for row in rows),
        }

    def _migrate(self) -> None:
        if len(self._islands) > 1:
            emigrants = [each.emigrants() for each in self._islands]
            for at, island in enumerate(self._islands):
                island.welcome(emigrants[at + 1 :] + emigrants[:at])


def start_islands(start: Callable[[int], Island], seeds: list[int], seconds: float) -> list[Island]:
    """Start an island for each seed, or as many as leave most of the seconds for the search."""
    deadline = now() + _STARTING_SHARE * seconds
    return [start(seed) for at, seed in enumerate(seeds) if not at or now() < deadline]


def _stepped(island: Island, threads: Threads) -> dict[str, Any]:
    return island.step(threads) | {"n_evaluations": island.n_evaluations}


def _evolved_alone(n_generations: int, island: Island) -> tuple[Island, History]:
    with Threads() as threads:
        rows = [_stepped(island, threads) for _ in range(n_generations) if not island.stop_reason]
    return island, rows


def _with_offers(seconds: float, island: Island) -> tuple[Island, list[Any]]:
    return island, island.offers(seconds)
