"""One fit of a template: its constants are found, and then its parts evolve in epochs."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from skevo.base.fitted import Fitted
from skevo.formulas.algebra import simplify
from skevo.formulas.calculus import ZERO
from skevo.formulas.formula import number
from skevo.formulas.parsing import Parser
from skevo.formulas.printing import to_text
from skevo.kernels.arrays import Doubles
from skevo.kernels.clock import now
from skevo.kernels.random import derive_key
from skevo.kernels.threads import Threads
from skevo.storage.state import State, read_array, read_state, read_text
from skevo.symbolic.model.front import Front
from skevo.symbolic.polishing.curve_fit import QUICK
from skevo.symbolic.run import FormulaRun
from skevo.symbolic.selection.finishing import GRACE_SECONDS, HURRIED_ROWS, SHORT_TIME
from skevo.symbolic.settings import TreeSettings
from skevo.symbolic.templates.candidates import Candidates
from skevo.symbolic.templates.parts import argument_texts, start_part
from skevo.symbolic.templates.pilot import CURVED, PLANE, with_pilots
from skevo.symbolic.templates.starts import ROWS, StartSearch
from skevo.symbolic.templates.template import Filling, Template
from skevo.tables.rows import TrainingRows
from skevo.tables.sampling import extreme_rows, stratified_sample

# These are rules of thumb.
# The first epoch has so many generations, and each later one twice as many, up to the limit.
_FIRST_EPOCH, _LONGEST_EPOCH = 40, 320
# The parts evolve on at most so many rows.
_ROWS_FOR_PARTS = 8192
# A part offers so many formulas after an epoch, and so many at the end.
_OFFERED, _OFFERED_AT_END = 4, 12
# An optimum is refitted if its error is within this multiple of the best one's.
_WITHIN_REACH = 1.5
# An epoch is idle if the criterion falls by less than this.
_PROGRESS = 1.0


class TemplateRun:
    """Implements `skevo.symbolic.islands.Island`."""

    def __init__(self, template: Template, rows: TrainingRows, settings: TreeSettings, seed: int):
        self._template, self._rows, self._settings, self._seed = template, rows, settings, seed
        self._candidates = Candidates(template, rows, settings)
        self._generation, self._earlier_evaluations, self._best_loss = 0, 0, math.inf
        self.stop_reason: str | None = None
        self._present: Filling | None = None  # The parts evolve around this.
        self._parts: dict[str, FormulaRun] = {}
        self._populations: State = {}
        self._epoch_end, self._n_epochs, self._record = 0, 0, math.inf
        self._start_search(template.starts)

    @property
    def n_evaluations(self) -> int:
        own = self._search.n_evaluations + sum(run.n_evaluations for run in self._parts.values())
        return self._earlier_evaluations + own

    @property
    def standing(self) -> tuple[float, float]:
        return self._record, self._best_loss

    def resume(self, previous: Fitted, state: State) -> None:
        """Go on from an earlier fit, if that had the same form."""
        self._generation, template = len(previous.history), self._template
        if state.get("template") != template.source.text:
            return
        values = read_array(state, "values", np.float64, [len(template.names)])
        self._start_search(values)
        self._populations, bodies = read_state(state, "parts"), read_state(state, "bodies")
        functions = self._settings.function_set
        parsers = {
            name: Parser(argument_texts(len(calls[0])), functions.defined)
            for name, calls in template.parts.items()
        }
        with suppress(ValueError):  # A function may have left function_set.
            formulas = {
                name: parser.parse(read_text(bodies, name)) for name, parser in parsers.items()
            }
            is_usable = formulas and all(map(functions.can_write, formulas.values()))
            if is_usable and self._candidates.add(
                self._candidates.refit(Filling(values, formulas))
            ):
                self._present = self._candidates.best()

    def step(self, threads: Threads) -> dict[str, Any]:
        if self._present is None:
            self._look_for_constants()
        elif self._parts and (self._generation >= self._epoch_end or self._are_parts_done):
            self._end_epoch(self._present)
        if self._present and not self._parts and not self.stop_reason:
            self._begin_epoch(self._present)
        for run in self._parts.values():
            if not run.stop_reason:
                run.step(threads)
        self._generation += 1
        return {"best_loss": self._best_loss, "mean_size": float(self._template.form.size)}

    def emigrants(self) -> list[Filling]:
        return self._candidates.ranked()[:1]

    def welcome(self, emigrants: Sequence[list[Filling]]) -> None:
        """If its neighbour's best filling is the better, the next epoch starts from that."""
        if self._parts:
            for filling in emigrants[0]:
                self._candidates.add(filling)

    def offers(self, seconds: float) -> list[Filling]:
        if self._present is None:
            self._take_optima(now() + max(seconds, GRACE_SECONDS))
        elif self._parts:
            self._harvest(self._present, seconds, _OFFERED_AT_END)
        return self._candidates.ranked()

    def finish(self, seconds: float, offers: list[Filling] | None = None) -> Front:
        deadline = now() + max(seconds, GRACE_SECONDS)
        for filling in offers or self.offers(seconds):
            self._candidates.add(filling)
        starts = self._template.starts
        is_complete = len(starts) and not np.isnan(starts).any() and not self._template.parts
        n_rows = HURRIED_ROWS if seconds < SHORT_TIME else len(self._rows.y)
        return self._candidates.front(
            n_rows, deadline, Filling(starts, {}) if is_complete else None
        )

    def checkpoint(self) -> Callable[[], State]:
        if not len(self._candidates):  # Time ran out before this island could offer any.
            return dict
        writers = {name: run.checkpoint() for name, run in self._parts.items()}
        (values, bodies), earlier = self._candidates.best(), self._populations
        texts = {
            name: to_text(body, argument_texts(len(self._template.parts[name][0])))
            for name, body in bodies.items()
        }
        state = {"template": self._template.source.text, "values": values, "bodies": texts}
        return lambda: (
            state | {"parts": earlier | {name: write() for name, write in writers.items()}}
        )

    @property
    def _are_parts_done(self) -> bool:
        return all(run.stop_reason for run in self._parts.values())

    def _start_search(self, starts: Doubles) -> None:
        """Seek the constants, while a plane stands in for each part."""
        sample = stratified_sample(self._rows, ROWS, extreme_rows(self._rows))
        empty = Filling(np.nan_to_num(starts, nan=1.0), dict.fromkeys(self._template.parts, ZERO))
        self._planes, intercepts = with_pilots(self._template, empty, sample.X, PLANE)
        given = self._planes.curve.values.copy()
        given[: len(starts)], given[intercepts] = starts, np.nan
        drawn = np.isnan(given) | (np.arange(len(given)) < len(starts))
        self._search = StartSearch(
            self._planes.curve, given, drawn, sample, self._candidates.yardstick
        )

    def _look_for_constants(self) -> None:
        search = self._search
        search.step(np.random.default_rng(derive_key(self._seed, self._generation)))
        if len(search.errors):
            self._best_loss = self._candidates.yardstick.in_units(search.errors[0])
        if search.is_done and not self._template.parts:
            self.stop_reason = "converged"
        elif search.is_done:
            self._take_optima()
            self._best_loss = self._candidates.describe_best().loss
            self._present = self._planes.filling(search.optima[0])

    def _take_optima(self, deadline: float = math.inf) -> None:
        """Make candidates of the best constants, so there is a model before any part evolves."""
        candidates = self._candidates
        for rank, optimum in enumerate(self._search.optima):
            is_far = self._search.errors[rank] > _WITHIN_REACH * self._search.errors[0]
            if len(candidates) and (is_far or now() > deadline):
                break
            values, planes = self._planes.filling(optimum)
            for bodies in (dict.fromkeys(planes, number(math.e)), planes)[: 1 + bool(planes)]:
                filling = Filling(values, {name: simplify(body) for name, body in bodies.items()})
                candidates.add(
                    candidates.refit(filling), may_constrain=not rank or not len(candidates)
                )
                if self._settings.infers_noise and not planes:
                    candidates.add(candidates.without_outliers(filling))

    def _begin_epoch(self, present: Filling) -> None:
        """In every other epoch, let polynomials make up for what the parts still lack."""
        candidates, rows = self._candidates, self._rows.head(_ROWS_FOR_PARTS)
        if self._n_epochs % 2 == 0 and not candidates.describe_best().is_exact:
            piloted = with_pilots(self._template, present, candidates.sample.X, CURVED)[0]
            self._present = present = candidates.fitted(piloted, effort=QUICK)
        formula = self._template.curve(present, lambda value: True).curve.formula
        rows = candidates.yardstick.as_least_squares(formula, rows)
        rows = candidates.polisher.weighted(formula, rows)[0]
        for name, body in candidates.best().bodies.items():
            seed = derive_key(self._seed, name)
            run = self._parts[name] = start_part(
                self._template, name, present, rows, self._settings, seed
            )
            population = read_state(self._populations, name) if name in self._populations else {}
            run.go_on_from([body], population, self._generation)
        self._epoch_end = self._generation + min(_FIRST_EPOCH << self._n_epochs, _LONGEST_EPOCH)
        self._n_epochs += 1

    def _end_epoch(self, present: Filling) -> None:
        self._harvest(present, math.inf, _OFFERED)
        score, loss, is_exact = self._candidates.describe_best()
        if not score < self._record - _PROGRESS and (is_exact or self._are_parts_done):
            self.stop_reason = "exact_fit" if is_exact else "converged"
        self._record, self._best_loss = min(self._record, score), min(self._best_loss, loss)
        self._earlier_evaluations += sum(run.n_evaluations for run in self._parts.values())
        self._populations = {name: run.checkpoint()() for name, run in self._parts.items()}
        self._present, self._parts = self._candidates.best(), {}

    def _harvest(self, present: Filling, seconds: float, n_offered: int) -> None:
        """Try the parts' best formulas together, and then each other one beside the best so far."""
        candidates, deadline, offers = self._candidates, now() + max(seconds, GRACE_SECONDS), {}
        for name, run in self._parts.items():
            offers[name] = run.offers(min(seconds, deadline - now()))[:n_offered]
        self._try(Filling(present.values, {name: each[0] for name, each in offers.items()}), True)
        for name, formulas in offers.items():
            bodies = present.bodies if len(offers) == 1 else candidates.best().bodies
            values = present.values if len(offers) == 1 else candidates.best().values
            for formula in formulas[len(offers) == 1 :]:
                if now() < deadline:
                    self._try(Filling(values, bodies | {name: formula}), False)
        self._try(candidates.snapped(candidates.best()), False)

    def _try(self, filling: Filling, may_constrain: bool) -> None:
        """Add a filling refitted, or as it is if refitting breaks a constraint."""
        refitted = self._candidates.refit(filling)
        error = self._candidates.error(refitted)
        is_allowed = all(
            run.constraints.admit(refitted.bodies[name], error) for name, run in self._parts.items()
        )
        if not (is_allowed and self._candidates.add(refitted)):
            self._candidates.add(filling, may_constrain)
