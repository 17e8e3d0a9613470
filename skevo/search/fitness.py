"""What problems over trees and over networks share: a fitness, its direction and its target."""

import math
import reprlib
from typing import Any, Generic, TypeVar

import numpy as np

from skevo.checks.parameters import check_flag, check_real

Individual = TypeVar("Individual")


class BaseProblem(Generic[Individual]):
    target: float | None = None
    maximise: bool = True

    def fitness(self, individual: Individual, /) -> float:
        raise NotImplementedError(f"{type(self).__name__} must define the method fitness.")

    @property
    def sign(self) -> int:
        """The factor that turns a fitness into a loss, and back."""
        return -1 if self.maximise else 1


def solving_loss(problem: BaseProblem[Any]) -> float:
    """Give the loss that solves a problem, or NaN, which no loss reaches."""
    if hasattr(problem, "maximize") and problem.maximize != problem.maximise:
        raise ValueError(f"{type(problem).__name__} sets maximize. Spell it maximise.")
    check_flag("maximise", problem.maximise)
    if problem.target is None:
        return math.nan
    is_infinite = problem.target in (math.inf, -math.inf)
    return problem.sign * (
        problem.target if is_infinite else check_real("target", problem.target, -math.inf)
    )


def fitness_of(problem: BaseProblem[Individual], individual: Individual) -> float:
    """Call the fitness, and refuse whatever is not one real number."""
    value: Any = problem.fitness(individual)
    if isinstance(value, float):
        return value
    number = (
        value.item() if isinstance(value, np.ndarray | np.generic) and value.size == 1 else value
    )
    if isinstance(number, np.ndarray) or not hasattr(number, "__float__"):
        raise TypeError(
            f"{type(problem).__name__}.fitness must return one real number, not "
            f"{reprlib.repr(value)}."
        )
    return float(number)
