"""The settings of one call of `evolve` that trees and networks share."""

from dataclasses import dataclass
from typing import Any, Literal

from skevo.checks.parameters import check_flag, check_integer


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    """A field without a comment is `evolve`'s parameter of that name."""

    population_size: int
    generations: int | None
    elitism: int
    cache: bool
    restart_after: int | Literal["auto"] | None
    founders: list[Any]  # These individuals, not yet checked, begin the first generation.
    seed: int

    def __post_init__(self) -> None:
        check_integer("population_size", self.population_size, 1)
        check_integer("elitism", self.elitism, 0, self.population_size - 1)
        check_flag("cache", self.cache)
        for name, limit in ("generations", self.generations), ("restart_after", self.fixed_restart):
            if limit is not None:
                check_integer(name, limit, 1)
        if len(self.founders) > self.population_size:
            raise ValueError(
                f"population holds {len(self.founders)} individuals, which is more than "
                f"population_size ({self.population_size})."
            )

    @property
    def fixed_restart(self) -> int | None:
        return None if self.restart_after == "auto" else self.restart_after
