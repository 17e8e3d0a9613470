"""Step some runs until their budget is spent, and keep their histories."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from skevo.base.protocols import Run, SlowToFinish
from skevo.kernels.clock import now
from skevo.kernels.interrupts import interrupt_held
from skevo.kernels.progress import progress_bar
from skevo.kernels.threads import Threads

# The share of `max_time` that is left for polishing the final model, and the most that a run may
# ask for instead.
_FINISHING_SHARE, _LARGEST_SHARE = 0.05, 0.5

# Each run after the first takes at least about so many seconds to finish.
_FURTHER_RUN_SECONDS = 0.15

History = list[dict[str, Any]]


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

    def stop_reason(self, generations_done: int, step_seconds: float, asked: float) -> str | None:
        """Why there is no room for another generation that takes `step_seconds`, if so."""
        if self.generations is not None and generations_done >= self.generations:
            return "generations"
        if self.seconds_left <= step_seconds + self._reserve(asked):
            return "max_time"
        return None

    def _reserve(self, asked: float) -> float:
        """Keep the seconds `asked` for finishing, unless they are too many or mostly gone."""
        limit = self.max_time or 0.0
        is_affordable = asked <= min(_LARGEST_SHARE * limit, 2 * self.seconds_left)
        return max(_FINISHING_SHARE * limit, asked if is_affordable else 0.0)


def run_generations(
    runs: Sequence[Run],
    budget: Budget,
    histories: Sequence[History],
    n_jobs: int | None,
    title: str | None,
) -> str:
    """Step each run at least once, adding to its history, and return why the last one stopped.

    With a `title`, a progress bar is shown.
    """
    active, done = list(zip(runs, histories, strict=True)), max(map(len, histories))
    with Threads(n_jobs) as threads, _progress(title, done, budget.generations) as show:
        while True:
            started, done = now(), done + 1
            with interrupt_held():
                for run, history in active:
                    row = run.step(threads)
                    history.append(
                        {"generation": len(history), **row, "n_evaluations": run.n_evaluations}
                    )
            show(sum(history[-1]["best_loss"] for history in histories) / len(histories))
            if all(reasons := [run.stop_reason for run, _ in active]):
                return str(reasons[0])
            active = [(run, history) for run, history in active if not run.stop_reason]
            asked = sum(run.finishing_seconds for run in runs if isinstance(run, SlowToFinish))
            further = _FURTHER_RUN_SECONDS * (len(runs) - 1)
            asked = max(asked, min(further, _LARGEST_SHARE * (budget.max_time or 0.0)))
            if reason := budget.stop_reason(done, now() - started, asked):
                return reason


@contextmanager
def _progress(title: str | None, done: int, total: int | None) -> Iterator[Callable[[float], None]]:
    """Give a function to call with the best loss after each generation."""
    if title is None:
        yield lambda loss: None
        return

    def show(loss: float) -> None:
        bar.set_postfix_str(f"best loss {loss:.6g}", refresh=False)
        bar.update()

    with progress_bar(desc=title, initial=done, total=total, unit="gen") as bar:
        yield show
