"""The units of the columns and the target, as pint reads them, and those of the constants."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, Self

import numpy as np

from skevo.checks.parameters import ParameterError
from skevo.formulas.curve import Curve
from skevo.formulas.dimensions import Analysis, analyse
from skevo.formulas.formula import Formula
from skevo.kernels.arrays import Doubles
from skevo.symbolic.constraints.columns import by_column, entries_of
from skevo.tables.dates.parts import UNITS
from skevo.tables.features import Feature
from skevo.tables.table import Table

LONGEST_UNIT = 200
NO_UNIT = "dimensionless"
# pint would work out 9**9**9 in whole numbers, and never end, so they are made floats.
_WHOLE_NUMBER = re.compile(r"(?<![A-Za-z0-9_.])[0-9][0-9_]*(?![A-Za-z0-9_.])")

# This gives the exponent of each named unit, such as {"km": 1, "h": -1}.
Powers = dict[str, float]


@cache
def _registry() -> Any:
    try:
        import pint
    except ImportError:
        raise ImportError("units need pint. Install it with: python -m pip install pint") from None
    return pint.UnitRegistry()


def read_unit(text: Any, subject: str) -> Powers:
    if not isinstance(text, str):
        raise ParameterError(f"{subject} must be text such as 'm/s', not {text!r:.80}.")
    if len(text) > LONGEST_UNIT:
        raise ValueError(f"{subject} is longer than {LONGEST_UNIT} characters.")
    registry = _registry()
    try:
        quantity = registry.Quantity(
            1, registry.parse_units(_WHOLE_NUMBER.sub(r"\g<0>.0", text.strip()))
        )
        powers = {registry.get_symbol(name): float(power) for name, power in quantity.unit_items()}
        if not np.isfinite(_vector(powers, [])).all():
            raise ValueError("its powers are too large")
    except Exception as error:  # pint lets through whatever its tokenizer or arithmetic raises.
        raise ValueError(
            f"{subject}, {text!r}, cannot be read as a unit. Spell it as pint does, such as "
            "'kg*m/s**2', or give '' for none."
        ) from error
    return powers


def check_units(units: Any, target_unit: Any) -> None:
    for column, text in entries_of("units", units).items() if units is not None else ():
        read_unit(text, f"The entry {column!r} of units")
    if target_unit is not None:
        read_unit(target_unit, "target_unit")


@cache
def _meaning(symbol: str) -> tuple[Powers, float]:
    """Give a unit's dimensions, and the logarithm of its size in SI units."""
    registry = _registry()
    unit = registry.parse_units(symbol)
    factor, _ = registry.get_base_units(unit, check_nonmult=False)
    return dict(unit.dimensionality), math.log(factor)


def _vector(powers: Powers, dimensions: Sequence[str]) -> Doubles:
    vector = np.zeros(len(dimensions) + 1)
    for symbol, power in powers.items():
        own, size = _meaning(symbol)
        vector += power * np.array([*(own.get(name, 0) for name in dimensions), size], float)
    return vector


@dataclass(frozen=True, eq=False)
class Units:
    """Each unit is a row with the exponent of each symbol. A target's of None may be any.

    Two units are the same if their dimensions and their sizes are, so km and m need a factor.
    """

    symbols: list[str]
    of_features: Doubles
    of_target: Doubles | None
    meanings: Doubles  # It has a row for each symbol: its dimensions, and its size's logarithm.

    @classmethod
    def read(cls, units: Any, target_unit: str | None, table: Table) -> Self:
        """A column that is given no unit, a category and a gap's mark have none."""
        texts = {} if units is None else by_column("units", units, table)
        of_columns = {name: read_unit(text, "units") for name, text in texts.items()}
        target = read_unit(target_unit or "", "target_unit")
        rows = [target, *(_unit_of(each, of_columns, target) for each in table.features)]
        symbols = list(dict.fromkeys(symbol for row in rows for symbol in row))
        dimensions = sorted({name for symbol in symbols for name in _meaning(symbol)[0]})
        powers = np.array([[row.get(symbol, 0.0) for symbol in symbols] for row in rows])
        meanings = np.array([_vector({symbol: 1}, dimensions) for symbol in symbols])
        of_target = None if target_unit is None else powers[0]
        return cls(symbols, powers[1:], of_target, meanings.reshape(-1, len(dimensions) + 1))

    def analyse(
        self, curve: Curve, plain: Sequence[int] | None = None, by_symbol: bool = False
    ) -> Analysis:
        """Give units to as few constants as will do, and by default to the simplest last."""
        if plain is None:
            plain = sorted(range(len(curve.values)), key=lambda at: _plainness(curve, at))
        basis = np.eye(len(self.symbols)) if by_symbol else self.meanings
        target = None if self.of_target is None else self.of_target @ basis
        return analyse(curve, self.of_features @ basis, target, plain)

    @property
    def degrees(self) -> Doubles:
        """One number for each feature's dimensions, which adds up as their exponents do."""
        dimensions = self.of_features @ self.meanings[:, :-1]
        return dimensions @ 32.0 ** np.arange(1, dimensions.shape[1] + 1)

    def mended(self, curve: Curve) -> Curve:
        """Write a factor of 1 wherever a unit has no other number to carry it."""
        whole = curve.freed()
        if not (analysis := self.analyse(whole)).faults:
            return curve
        return replace(whole, form=analysis.mended).with_fixed(len(curve.values))

    def carriers(self, formula: Formula) -> Doubles:
        """List the numbers that carry a unit, with a 1 for each that is lacking."""
        curve = Curve.of(formula)
        analysis = self.analyse(curve)
        return np.append(curve.values[analysis.units.any(axis=1)], [1.0] * len(analysis.faults))

    def of_constants(self, curve: Curve, plain: Sequence[int] | None = None) -> Doubles:
        """Give each constant's unit in the user's own symbols."""
        units, named = (self.analyse(curve, plain, by_symbol).units for by_symbol in (False, True))
        if not np.allclose(named @ self.meanings, units, atol=1e-7):
            named = np.array([self._spelled(unit) for unit in units])
        return named * units.any(axis=1, keepdims=True)

    def text(self, powers: Doubles) -> str:
        """Write a unit as pint reads it."""

        def factor(symbol: str, power: float) -> str:
            return symbol if power == 1 else f"{symbol}**{power:.10g}"

        pairs = list(zip(self.symbols, powers.round(9), strict=True))
        above = "*".join(factor(symbol, power) for symbol, power in pairs if power > 0)
        below = "".join(f"/{factor(symbol, -power)}" for symbol, power in pairs if power < 0)
        return (above or "1") + below if above or below else NO_UNIT

    def _spelled(self, unit: Doubles) -> Doubles:
        powers, basic = np.zeros(len(self.symbols)), self._basic_symbols
        powers[basic] = np.linalg.lstsq(self.meanings[basic].T, unit)[0]
        return powers

    @cached_property
    def _basic_symbols(self) -> list[int]:
        """The simplest symbols of which all the others are products."""
        basic: list[int] = []
        for index in np.argsort(np.abs(self.meanings).sum(axis=1), kind="stable").tolist():
            if np.linalg.matrix_rank(self.meanings[[*basic, index]], 1e-9) > len(basic):
                basic.append(index)
        return basic


def _unit_of(feature: Feature, of_columns: dict[str, Powers], target: Powers) -> Powers:
    if feature.is_effect:
        return target
    if feature.needs_numbers and feature.part:  # Time is in the unit that the formula shows.
        return read_unit(feature.part.name, "") if feature.part.name in UNITS else {}
    return of_columns.get(feature.column, {}) if feature.needs_numbers else {}


def _plainness(curve: Curve, index: int) -> tuple[bool, bool, int]:
    """Rank a constant by how unlikely it is to have a unit. Leading factors come last."""
    return index < len(curve.names), bool(2 * curve.values[index] % 1), -index
