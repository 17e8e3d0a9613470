"""The SQL whose same text runs on SQLite, DuckDB and PostgreSQL.

An undefined value is NULL or, outside SQLite, NaN, which there compares as the greatest number.
Every value is a float, as whole numbers would divide as such and decimals would run out of digits.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar

from skevo.exports.expression import LARGEST_EXPONENT, Expression, Fate, Hazard, Value
from skevo.exports.language import Match, written
from skevo.exports.sql_times import date_quantities, duration_seconds
from skevo.formulas.formula import Formula, call
from skevo.formulas.printing import ARITHMETIC

# SQLite reads 'inf' as 0 and lets exp overflow. The others read it as infinity.
_INFINITY = "exp(CAST('inf' AS FLOAT8) + 999)"
_IS_FINITE = "abs({0}) < 1e308"  # NULL and NaN fail this too.
_SPACES = "' \t\r\n\N{NO-BREAK SPACE}'"
# None of the three has erf. This is the trapezoidal rule for its sine integral, with a step that
# is exact to 1e-14 up to the reach, beyond which erf is as close to 1, and so is tanh(9*x).
_ERF_REACH, _ERF_TERMS = 5.5, 19
_ERF_STEP = math.pi / (2 * _ERF_REACH)
_ERF = f"{2 / math.pi * _ERF_STEP}*{{0}}" + "".join(
    f" + {2 / math.pi * math.exp(-((n * _ERF_STEP) ** 2)) / n:.15e}*sin({2 * n * _ERF_STEP}*{{0}})"
    for n in range(1, _ERF_TERMS + 1)
)
_LOG_OF_POWER = "{1}*ln(abs(NULLIF({0}, 0)))"
# Each hazard has its cases that are finite, and those that are infinite. Any other gives NULL.
_GUARDS: dict[Hazard, tuple[str, str]] = {
    # The angle gives the sign of a zero.
    "div": ("WHEN {1} <> 0 THEN {0}/{1}", f" ELSE {{0}}*atan2({{1}}, -1)*{_INFINITY}"),
    "log": ("WHEN {0} > 0 THEN ln({0})", f" WHEN {{0}} = 0 THEN -{_INFINITY}"),
    "sqrt": ("WHEN {0} >= 0 THEN sqrt({0})", ""),
    "asin": ("WHEN abs({0}) <= 1 THEN asin({0})", ""),
    "exp": (
        f"sign(round({{0}}/{2 * LARGEST_EXPONENT})) WHEN -1 THEN 0.0 WHEN 0 THEN exp({{0}})",
        f" WHEN 1 THEN {_INFINITY}",
    ),
    "decay": (f"WHEN {{0}} < -{LARGEST_EXPONENT} THEN 0.0 ELSE exp({{0}})", ""),
    "root": ("WHEN {0} >= 0 THEN power({0}, {1})", ""),
    "inverse_root": ("WHEN {0} > 0 THEN power({0}, {1})", f" WHEN {{0}} = 0 THEN {_INFINITY}"),
    "inverse_power": ("WHEN {0} <> 0 THEN power({0}, {1})", f" WHEN {{0}} = 0 THEN {_INFINITY}"),
    "pow": (
        "WHEN {0} < 0 AND {1} <> floor({1}) THEN NULL"
        " WHEN {0} = 0 AND {1} >= 0 THEN power({0}, {1})"
        f" WHEN {_LOG_OF_POWER} < -{LARGEST_EXPONENT} THEN 0.0"
        f" WHEN {_LOG_OF_POWER} < {LARGEST_EXPONENT} THEN power({{0}}, {{1}})",
        f" WHEN {{0}} = 0 AND {{1}} < 0 THEN {_INFINITY}"
        f" WHEN -{_LOG_OF_POWER} < 0 THEN power(sign({{0}}), {{1}})*{_INFINITY}",
    ),
}


class SQL(Expression):
    """Writes a plain expression, which repeats the text of whatever it reads repeatedly."""

    title = "SQL"
    infix = ARITHMETIC
    longest: ClassVar[float] = 200_000
    clip = "CASE WHEN {0} < {1} THEN {1} WHEN {0} > {2} THEN {2} ELSE {0} END"
    templates: ClassVar = {
        "log": "ln({0})",
        "pow": "power({0}, {1})",
        "mod": "CAST(mod(CAST({0} AS INTEGER), CAST({1} AS INTEGER)) AS FLOAT8)",
        "max": "CASE WHEN {0} < {1} THEN {1} WHEN {0} >= {1} THEN {0} END",
        "min": "CASE WHEN -{0} < -{1} THEN {1} WHEN -{0} >= -{1} THEN {0} END",
        "step": "CAST(CASE WHEN {0} <= 0 THEN 0 WHEN -{0} < 0 THEN 1 END AS FLOAT8)",
        "erf": f"CASE WHEN abs({{0}}) < {_ERF_REACH} THEN {_ERF} ELSE tanh(9*{{0}}) END",
        "pdiv": "CASE WHEN {1} = 0 THEN 1.0 ELSE {0}/{1} END",
        "rlog": "CASE WHEN {0} = 0 THEN 0.0 ELSE ln(abs({0})) END",
    }

    def number(self, value: float) -> str:
        if not math.isfinite(value):
            return "CAST(NULL AS FLOAT8)" if math.isnan(value) else "-" * (value < 0) + _INFINITY
        return _exact(value) if self.needs_all_digits else repr(float(value))

    def string(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def guard(self, part: Formula, hazard: Hazard, fate: Fate, values: Sequence[Value]) -> Formula:
        first, last = part.operands[0], part.operands[-1]
        if hazard == "div" and fate == Fate.LOST:
            return call("div", first, written("NULLIF({0}, 0)", last))
        if hazard:
            finite, infinite = _GUARDS[hazard]
            return written(f"CASE {finite}{infinite * (fate != Fate.LOST)} END", *part.operands)
        if part.operator in ("sin", "cos") and values[0].has_pole:
            return written(f"CASE WHEN {_IS_FINITE} THEN {part.operator}({{0}}) END", first)
        if part.operator in ("max", "min") and last.operator == "number" and last.value < math.inf:
            beyond = "< {1}" if part.operator == "max" else "BETWEEN {1} AND 'inf'"
            return written(f"CASE WHEN {{0}} {beyond} THEN {{1}} ELSE {{0}} END", first, last)
        return part

    def or_else(self, value: Value, fallback: float) -> Formula:
        template = f"CASE WHEN {_IS_FINITE}\nTHEN {{0}}\nELSE {{1}} END"
        if value.formula.operator == "number":
            template = f"CAST({template} AS FLOAT8)"
        elif value.bounds.is_finite:
            template = "COALESCE(NULLIF({0}, 'NaN'), {1})"
        return written(template, value.formula, fallback)

    def first_greatest(self, scores: Sequence[Formula], labels: Sequence[Formula]) -> Formula:
        n = len(scores)
        tests = [" AND ".join(f"{{{i}}} >= {{{j}}}" for j in range(i + 1, n)) for i in range(n - 1)]
        cases = "".join(f"WHEN {test}\nTHEN {{{n + i}}}\n" for i, test in enumerate(tests))
        return written(f"CASE {cases}ELSE {{{2 * n - 1}}} END", *scores, *labels)

    def joint_chance(self, first: Formula, second: Formula) -> Formula:
        """Add 1e-300 to the product, as PostgreSQL raises an error if one underflows to 0."""
        return written("((1e300*{0}*{1} + 1)/1e300)", first, second)

    def cell(self, position: int) -> str:
        column, name = self.table.columns[position], self._name(position)
        if column.holds == "durations":
            return duration_seconds(self, name)
        value = f"CAST({name} AS FLOAT8)"
        if (column.low, column.high) == (0, 1) and self._has_whole_median(position):
            # It may hold booleans, which PostgreSQL does not cast to a float.
            text = f"CAST({name} AS TEXT)"
            value = f"CAST(replace(replace({text}, 'true', '1'), 'false', '0') AS FLOAT8)"
        return f"NULLIF({value}, 'NaN')"

    def date(self, position: int) -> dict[str, Formula]:
        return date_quantities(self, self._name(position), self.table.columns[position].zone)

    def missing(self, position: int) -> str:
        is_time = self.table.columns[position].holds_times
        cell = self._name(position) if is_time else self.cell(position)
        return f"CAST(CASE WHEN {cell} IS NULL THEN 1 ELSE 0 END AS FLOAT8)"

    def filled(self, position: int, value: Formula, fill: float) -> Formula:
        return written("COALESCE({0}, {1})", value, fill)

    def look_up(self, key: str, values: Mapping[float, float]) -> str:
        return self._case(key, map(_exact, values), values.values())

    def pick(self, code: str, values: Sequence[float]) -> str:
        """Cut the value out of a text, as DuckDB would compute the code anew for each case."""
        texts = [repr(value) for value in values]
        width = 1 + max(map(len, texts))
        packed = "".join(text.ljust(width) for text in texts)
        start = f"CAST({width}*{code} + {width + 1} AS INTEGER)"
        return f"CAST(substr('{packed}', {start}, {width}) AS FLOAT8)"

    def look_up_text(self, position: int, match: Match, values: Mapping[str, float]) -> str:
        key = f"CAST({self._name(position)} AS TEXT)"
        key = f"COALESCE({key}, '')" if "" in values else key
        key = key if match == Match.AS_IS else f"trim({key}, {_SPACES})"
        key = f"lower({key})" if match == Match.FOLDED else key
        return self._case(key, map(self.string, values), values.values())

    def stairs(self, key: str, edges: Sequence[float], values: Sequence[float]) -> str:
        key = self.reusable_text(key)
        pairs = zip(map(self._short, edges), map(self._short, values), strict=False)
        cases = "".join(f"WHEN {key} < {edge} THEN {value} " for edge, value in pairs)
        return f"CASE {cases}ELSE {self._short(values[-1])} END"

    def _case(self, key: str, keys: Iterable[str], values: Iterable[float]) -> str:
        pairs = zip(keys, map(self._short, values), strict=True)
        cases = "".join(f"WHEN {each} THEN {value} " for each, value in pairs)
        return f"CAST(CASE {self.reusable_text(key)} {cases}ELSE 0 END AS FLOAT8)"

    def _short(self, value: float) -> str:
        return self.number(value).removesuffix(".0")

    def _has_whole_median(self, position: int) -> bool:
        name = self.table.columns[position].name
        own = (each for each in self.table.features if each.column == name and each.is_number)
        return all(each.arguments[0] in (0, 0.5, 1) for each in own)

    def _name(self, position: int) -> str:
        name = self.checked(self.table.columns[position].name)
        spellings = {column.name for column in self.table.columns}
        if (
            not name
            or Counter(each.encode().lower() for each in spellings)[name.encode().lower()] > 1
        ):
            raise ValueError(
                f"SQL cannot name the column {name!r}, as its name is empty or differs from "
                "another only in case. Rename it and fit again."
            )
        return '"' + name.replace('"', '""') + '"'


def _exact(value: float) -> str:
    """DuckDB reads digits alone as a decimal, which it may round wrongly if they are many."""
    text = repr(float(value))
    return text + "e0" * ("e" not in text and float(f"{value:.15g}") != value)
