"""Write a model as one SQL expression: a plain one, or else a subquery that names its steps."""

import math
import re
from collections.abc import Callable
from itertools import count

from skevo.exports.expression import TooLongError
from skevo.exports.predictor import Predictor
from skevo.exports.sql_dialect import SQL
from skevo.formulas.formula import Formula
from skevo.formulas.printing import ATOM, Code, Names
from skevo.tables.table import Table

# SQLite before 3.46 parses with a stack of 100 entries, and the query around needs some.
_DEEPEST_PLAIN = 85
# A named step nests so many operations at most, which keeps it well within that stack.
_STEP_HEIGHT = 3
_MOST_STEPS = 1600  # PostgreSQL selects at most 1,664 columns.

_TOKENS = re.compile(
    r"""'[^']*'|"[^"]*"|\b(?:CASE|WHEN|THEN|ELSE|END|AND|OR)\b|\w?\(|[-+*/),<>=|]"""
)
_RANKS = {"OR": 1, "AND": 2, "<": 3, ">": 3, "=": 3, "+": 4, "-": 4, "*": 5, "/": 5, "|": 6}


def sql_expression(predictor: Predictor, output: str, of: int) -> str:
    """Write a plain expression if it can be, as DuckDB reorders the rows around a subquery."""
    try:
        plain = SQL(predictor.table)
        text, _ = plain.write(plain.result(predictor, output, of), plain.names)
        if len(text) <= plain.longest and _parser_depth(text) <= _DEEPEST_PLAIN:
            return text
    except TooLongError:
        pass
    named = _NamedSQL(predictor.table)
    return named.subquery(named.result(predictor, output, of))


class _NamedSQL(SQL):
    """Selects each step as a column, in the first of a chain of queries that can compute it."""

    longest = math.inf

    def __init__(self, table: Table) -> None:
        super().__init__(table)
        taken = [column.name.lower() for column in table.columns]
        prefixes = ("_" * n + "step" for n in count())
        self._prefix = next(p for p in prefixes if not any(name.startswith(p) for name in taken))
        self._steps: dict[str, str] = {}  # This gives each text's name.
        self._levels: dict[str, int] = {}

    def keep(self, code: Code) -> Code:
        text = code[0]
        if re.fullmatch(r"[-\w.]+|'[^']*'", text):
            return code
        if text not in self._steps:
            self._steps[text] = name = f"{self._prefix}{len(self._steps) + 1}"
            read = re.findall(rf"{self._prefix}\d+", text)
            self._levels[name] = 1 + max((self._levels.get(each, 0) for each in read), default=0)
        return self._steps[text], ATOM

    def write(
        self, formula: Formula, names: Names, write_number: Callable[[float], str] | None = None
    ) -> Code:
        return super().write(self._lowered(formula)[0], names, write_number)

    def subquery(self, result: Formula) -> str:
        text, _ = self.write(result, self.names)
        if len(self._steps) > _MOST_STEPS:
            raise ValueError(
                f"In SQL this model has {len(self._steps):,} steps, and the limit is "
                f"{_MOST_STEPS:,}. Export each class with output='log_odds', choose a shorter "
                "formula with select or max_size, or use to_source('c')."
            )
        if not self._steps:
            return text
        queries, source = [], ""
        for level in range(1, max(self._levels.values()) + 1):
            own = [
                f"{t} AS {name}" for t, name in self._steps.items() if self._levels[name] == level
            ]
            columns = ",\n    ".join(["*"] * bool(source) + own)
            # The offset keeps a planner from putting each step's text back wherever it is read.
            queries.append(f"level{level} AS (SELECT\n    {columns}\n {source} LIMIT 1 OFFSET 0)")
            source = f" FROM level{level}"
        return "(WITH\n  " + ",\n  ".join(queries) + f"\nSELECT {text}{source})"

    def _lowered(self, part: Formula) -> tuple[Formula, int]:
        """Name each part that nests too deeply, and give the height of what is left."""
        if not part.operands:
            return part, 0
        operands, heights = zip(*map(self._lowered, part.operands), strict=True)
        levels = [self.infix.get(each.operator, ("", ATOM))[1] for each in (part, operands[0])]
        is_chained = levels[0] == levels[1] != ATOM
        height = max(heights[0] - is_chained, *heights[1:], 0) + 1
        part = part._replace(operands=operands)
        if height <= _STEP_HEIGHT:
            return part, height
        return self.leaf(self.keep(super().write(part, self.names))[0]), 0


def _parser_depth(text: str) -> int:
    """Estimate the entries that SQLite's parser stacks up: two for each waiting operator."""
    frames: list[tuple[int, list[int]]] = [(0, [])]  # Each has a depth, and its operators' ranks.
    deepest = 0
    for token in _TOKENS.findall(text):
        depth, waiting = frames[-1]
        if token == "CASE" or token.endswith("("):
            frames.append((depth + 2 * len(waiting) + (1 if token == "(" else 3), []))
        elif token in (")", "END"):
            frames.pop()
        elif rank := _RANKS.get(token):
            waiting[:] = [*(each for each in waiting if each < rank), rank]
        elif token[0] not in "'\"":  # Earlier arguments and cases wait too.
            waiting[:] = [0] * (2 if token == "THEN" else 1)
        deepest = max(deepest, depth + 2 * len(waiting) + 3)
    return deepest
