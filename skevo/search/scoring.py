"""Call a fitness in plain Python, here or on joblib's workers, and lose no value that it gave."""

import copy
import math
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from skevo.kernels.arrays import Doubles
from skevo.kernels.clock import now
from skevo.kernels.workers import streaming_parallel
from skevo.search.fitness import BaseProblem, fitness_of

# A generation is cut into so many batches for each worker, as some individuals take far longer.
_BATCHES_PER_WORKER = 4


class Evaluator:
    """Scores generations for one `with` block, until `deadline` on the kernels' clock.

    What the fitness raises, or an interrupt, is left in `error`, so that the run can first note
    what was scored before it.
    """

    def __init__(self, problem: BaseProblem[Any], n_jobs: int | None, deadline: float) -> None:
        self.problem, self.n_jobs, self.deadline = problem, n_jobs, deadline
        self.error: BaseException | None = None
        self._n_workers = effective_n_jobs(n_jobs)
        self._parallel: Parallel | None = None
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def losses(self, individuals: Sequence[Any], enough: float = math.nan) -> Doubles:
        """Score in order, up to the first loss of `enough` or less. NaN marks those not scored."""
        losses = np.full(len(individuals), np.nan)
        try:
            if self._n_workers > 1 and len(individuals) > 1:
                self._share(individuals, enough, losses)
            else:
                for index, loss in enumerate(_in_turn(self.problem, individuals, enough)):
                    losses[index] = loss
                    if now() >= self.deadline:
                        break
        except BaseException as error:
            self.error = error
        return losses

    def _share(self, individuals: Sequence[Any], enough: float, losses: Doubles) -> None:
        if self._parallel is None:
            parallel = streaming_parallel(self.n_jobs, batch_size=1)
            self._parallel = self._stack.enter_context(parallel)
        n_batches = min(len(losses), _BATCHES_PER_WORKER * self._n_workers)
        parts = np.array_split(np.arange(len(losses)), n_batches)
        ends_at, is_over = time.time() + self.deadline - now(), False
        batches = (
            _Batch([individuals[index] for index in part], enough, ends_at, part[0] == 0)
            for part in parts
        )
        tasks = (delayed(batch.score)(self.problem) for batch in batches if not is_over)
        # Later batches are waited for but ignored, so that the result is that of one worker.
        for index, (found, error) in enumerate(self._parallel(tasks)):
            if not is_over:
                losses[parts[index][: len(found)]], self.error = found, error
                is_over = error is not None or min(found, default=math.inf) <= enough


@dataclass(frozen=True)
class _Batch:
    individuals: list[Any]
    enough: float
    ends_at: float  # This is on the wall clock, which other machines share.
    is_first: bool  # Each generation has at least one score, however late it is.

    def score(self, problem: BaseProblem[Any]) -> tuple[list[float], Exception | None]:
        losses: list[float] = []
        try:
            if self.is_first or time.time() < self.ends_at:
                for loss in _in_turn(problem, self.individuals, self.enough):
                    losses.append(loss)
                    if time.time() >= self.ends_at:
                        break
        except Exception as error:
            frames = "".join(traceback.format_tb(error.__traceback__))
            portable = _portable(error)
            portable.add_note(f"It was raised on a worker:\n{frames}")
            return losses, portable
        return losses, None


def _portable(error: Exception) -> Exception:
    """An exception that could not be unpickled would break the pool, and lose its message."""
    try:
        copy.copy(error)  # This rebuilds it as unpickling does.
    except Exception:
        stand_in = RuntimeError(f"{type(error).__name__}: {error}")
        vars(stand_in).update(vars(error))
        return stand_in
    return error


def _in_turn(
    problem: BaseProblem[Any], individuals: Sequence[Any], enough: float
) -> Iterator[float]:
    sign = problem.sign
    for individual in individuals:
        try:
            loss = sign * fitness_of(problem, individual)
        except Exception as error:
            error.individual = individual  # type: ignore[attr-defined]
            error.add_note(
                f"The fitness failed on this exception's `individual`, {individual!s:.200}"
            )
            raise
        yield math.inf if math.isnan(loss) else loss
        if loss <= enough:
            return
