"""Step a run until its budget is spent, and keep its history."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from skevo.base.protocols import Run
from skevo.kernels.clock import now
from skevo.kernels.interrupts import interrupt_held
from skevo.kernels.progress import progress_bar
from skevo.kernels.threads import Threads

# The share of `max_time` that is left for polishing the final model.
_FINISHING_SHARE = 0.05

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

    def stop_reason(self, generations_done: int, step_seconds: float) -> str | None:
        """Why there is no room for another generation that takes `step_seconds`, if so."""
        if self.generations is not None and generations_done >= self.generations:
            return "generations"
        if self.seconds_left <= step_seconds + _FINISHING_SHARE * (self.max_time or 0.0):
            return "max_time"
        return None


def run_generations(
    run: Run, budget: Budget, history: History, n_jobs: int | None, title: str | None
) -> str:
    """Step `run` at least once, adding to `history`, and return why it stopped.

    With a `title`, a progress bar is shown.
    """
    with Threads(n_jobs) as threads, _progress(title, len(history), budget.generations) as show:
        while True:
            started = now()
            with interrupt_held():
                row = run.step(threads)
                history.append(
                    {"generation": len(history), **row, "n_evaluations": run.n_evaluations}
                )
            show(row["best_loss"])
            if reason := run.stop_reason or budget.stop_reason(len(history), now() - started):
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
