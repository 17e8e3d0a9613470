"""A fit in progress: a run for each output, which advance together until the budget is spent."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

import pandas as pd

from skevo.base.budget import Budget
from skevo.base.fitted import Fit, Fitted, Task
from skevo.base.protocols import History, Run
from skevo.kernels.clock import now
from skevo.kernels.interrupts import interrupt_held
from skevo.kernels.progress import progress_bar
from skevo.kernels.random import derive_key
from skevo.kernels.threads import Threads
from skevo.storage.packing import pack
from skevo.tables.rows import TrainingRows
from skevo.tables.table import Table

Starter = Callable[[TrainingRows, Table, int, Fitted | None, int], Run]


@dataclass(eq=False)
class _Output:
    task: Task
    seed: int
    run: Run
    history: History
    n_made: int = 0  # This counts the generations of this call of `fit`.

    def advance(self, threads: Threads, most: int) -> int:
        rows = self.run.advance(threads, most)
        for row in rows:
            self.history.append({"generation": len(self.history), **row})
        self.n_made += len(rows)
        return len(rows)

    def finish(self, seconds: float, reason: str) -> Fitted:
        model, population = self.run.finish(seconds), self.run.checkpoint()
        return Fitted(
            self.task.table,
            model,
            self.task.fallback,
            pd.DataFrame(self.history),
            self.run.records(),
            int(self.run.n_evaluations),
            reason,
            self.seed,
            packed_population=cache(lambda: pack(population())),
        )


class Fitting:
    """Starts a run for each task, or goes on with those of the `previous` fit."""

    def __init__(
        self, tasks: Sequence[Task], start: Starter, seed: int, previous: Fit | None
    ) -> None:
        self._outputs: list[_Output] = []
        self._n_earlier = len(previous.history) if previous else 0
        earlier = previous.outputs if previous else [None] * len(tasks)
        for index, (task, before) in enumerate(zip(tasks, earlier, strict=True)):
            own_seed = derive_key(seed, index) if index else seed
            run = start(task.rows, task.table, own_seed, before, len(tasks))
            history = before.history.to_dict("records") if before else []
            self._outputs.append(_Output(task, own_seed, run, history))

    @property
    def has_model(self) -> bool:
        return all(each.n_made for each in self._outputs)

    def evolve(self, budget: Budget, n_jobs: int | None, title: str | None) -> str:
        """Make at least one generation, and return why the last run stopped.

        With a `title`, a progress bar is shown.
        """
        outputs, n_wanted = self._outputs, budget.generations_left(self._n_earlier)
        active, most = outputs, 1
        with Threads(n_jobs) as threads, self._progress(title, budget.generations) as show:
            while most:
                seconds = 0.0  # A generation of every active run takes this long.
                with interrupt_held():
                    for each in active:
                        started = now()
                        n_made = each.advance(threads, int(min(most, n_wanted - each.n_made)))
                        seconds += (now() - started) / n_made
                show()
                active = [e for e in active if not e.run.stop_reason and e.n_made < n_wanted]
                if not active:
                    return self._why_all_stopped()
                asked = [each.run.finishing_seconds for each in outputs]
                most = budget.room(min(each.n_made for each in active), seconds, asked)
        return "max_time"

    def finish(self, reason: str, seconds_left: Callable[[], float]) -> tuple[Fitted, ...]:
        """Finish the runs in turn, each in its share of the time that is left by then."""
        outputs = self._outputs
        return tuple(
            each.finish(seconds_left() / (len(outputs) - at), reason)
            for at, each in enumerate(outputs)
        )

    def _why_all_stopped(self) -> str:
        if not all(each.run.stop_reason for each in self._outputs):
            return "generations"
        return str(max(self._outputs, key=lambda each: each.n_made).run.stop_reason)

    @contextmanager
    def _progress(self, title: str | None, total: int | None) -> Iterator[Callable[[], None]]:
        """Give a function that brings the bar up to date."""
        if title is None:
            yield lambda: None
            return

        def show() -> None:
            losses = [each.history[-1]["best_loss"] for each in self._outputs]
            bar.set_postfix_str(f"best loss {sum(losses) / len(losses):.6g}", refresh=False)
            bar.update(self._n_earlier + max(each.n_made for each in self._outputs) - bar.n)

        with progress_bar(desc=title, initial=self._n_earlier, total=total, unit="gen") as bar:
            yield show
