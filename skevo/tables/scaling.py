"""From the user's units to numbers near 1, in float64. A fitted model shows all of it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skevo.formulas.formula import Formula, call
from skevo.formulas.functions import Function
from skevo.kernels.arrays import Doubles

_ASINH = Function("asinh", "arcsinh(a)", ("1 / sqrt(1 + a * a)",))


@dataclass(frozen=True, eq=False)
class Scaling:
    """An array of each field, with an entry for each variable.

    A variable x becomes x - origin, then the logarithm of that if it is `logged`, then
    (that - centre)/scale, and last the asinh of that if it is `squashed`.
    """

    centre: Doubles
    scale: Doubles
    squashed: NDArray[np.bool_]
    origin: Doubles
    logged: NDArray[np.bool_]

    @classmethod
    def of(
        cls,
        centre: ArrayLike,
        scale: ArrayLike,
        squashed: ArrayLike = False,
        origin: ArrayLike = 0.0,
        logged: ArrayLike = False,
    ) -> Self:
        """Let a single value stand for all variables, and 1 for a scale of 0."""
        scale = np.where(np.greater(scale, 0), scale, 1.0)
        fields = np.broadcast_arrays(centre, scale, squashed, origin, logged)
        return cls(*map(np.array, fields, (float, float, bool, float, bool)))  # type: ignore[arg-type]

    def __getitem__(self, variables: Any) -> Self:
        return type(self)(*(field[variables] for field in vars(self).values()))

    def apply(self, variables: Doubles) -> Doubles:
        """Scale an array of shape (n_variables, n_rows)."""
        if self.origin.any() or self.logged.any():
            variables = variables - self.origin[:, None]
            np.log(variables, out=variables, where=self.logged[:, None])
        scaled = (variables - self.centre[:, None]) / self.scale[:, None]
        return np.arcsinh(scaled, out=scaled, where=self.squashed[:, None])

    def core(self, index: int, variable: Formula) -> Formula:
        """Write what is then centred. It stays whole in a formula, as `x - 1e9` must."""
        moved = _minus(variable, self.origin[index])
        return call("log", moved) if self.logged[index] else moved

    def formula(self, index: int, variable: Formula) -> Formula:
        """Write the scaled value of one variable."""
        centred = _minus(self.core(index, variable), self.centre[index])
        scaled = call("div", centred, self.scale[index])
        return call(_ASINH, scaled) if self.squashed[index] else scaled


def _minus(formula: Formula, value: float) -> Formula:
    return call("sub" if value > 0 else "add", formula, abs(value)) if value else formula
