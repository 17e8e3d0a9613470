"""Ways to run each language's export on a data frame, as its users would."""

import ctypes
import datetime
import math
import operator
import re
import shutil
import sqlite3
import subprocess
from bisect import bisect_right
from contextlib import closing
from itertools import count

import duckdb
import numpy as np
import pandas as pd
import pytest

from skevo.exports.source import source
from skevo.exports.sql_dialect import SQL

STRICT = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]


def c_cells(column):
    """Give a column's cells as arguments of C."""
    if column.dtype.kind == "M":
        column = column - pd.Timestamp(0, tz=column.dt.tz and "UTC").as_unit(column.dt.unit)
    if column.dtype.kind == "m":
        column = column / pd.Timedelta(seconds=1)
    if column.dtype.kind in "biuf":
        return list(map(ctypes.c_double, column.to_numpy(float, na_value=np.nan)))
    return [ctypes.c_char_p(None if pd.isna(cell) else str(cell).encode()) for cell in column]


class CompiledC:
    def __init__(self, code, path):
        path.with_suffix(".c").write_text(code, "ascii")
        command = ["cc", *STRICT, "-shared", "-fPIC", path.with_suffix(".c"), "-o", path, "-lm"]
        subprocess.run(command, check=True)
        self.library = ctypes.CDLL(path)
        self.library.predict.restype = ctypes.c_double

    def predict(self, X):
        return np.array([self.library.predict(*row) for row in self._rows(X)])

    def filled_by(self, name, X, width):
        out = np.empty((len(X), width))
        for row, values in zip(self._rows(X), out, strict=True):
            getattr(self.library, name)(*row, ctypes.c_void_p(values.ctypes.data))
        return out

    def _rows(self, X):
        return zip(*(c_cells(column) for _, column in X.items()), strict=True)


def in_sqlite(expression, X):
    """pandas would store a duration in its own unit, so that goes in as text."""
    X = X.apply(lambda c: c.astype(str).where(c.notna()) if c.dtype.kind == "m" else c)
    with closing(sqlite3.connect(":memory:")) as database:
        X.to_sql("data", database, index=False)
        return [value for (value,) in database.execute(f"SELECT {expression} FROM data")]


def in_duckdb(expression, X):
    with duckdb.connect(config={"threads": 1}) as database:
        database.register("data", X.assign(row_number=np.arange(len(X))))
        rows = database.execute(f"SELECT {expression} FROM data ORDER BY row_number").fetchall()
        return [value for (value,) in rows]


DAY_0 = datetime.datetime(1899, 12, 30)
LEVELS = [{"=", "<>", "<", ">", ">="}, {"&"}, {"+", "-"}, {"*", "/"}, {"^"}]
TOKEN = re.compile(r'(?:"[^"]*")+|[\d.]+(?:E[-+]\d+)?|[A-Z]+\d*|<>|>=|.', re.DOTALL)


def each(function):
    """Apply it to a value and each of an array, or to two arrays."""

    def apply(a, b):
        if not isinstance(b, list):
            return function(a, b)
        return list(map(function, a if isinstance(a, list) else [a] * len(b), b))

    return apply


def power(a, b):
    if a == b == 0:
        raise ValueError
    return -math.pow(-a, b) if a < 0 and b and 1 / b % 2 == 1 else math.pow(a, b)


def as_text(cell):
    return f"{cell:.15G}" if isinstance(cell, float) else "" if cell is None else str(cell)


def as_date(serial):
    return DAY_0 + datetime.timedelta(serial)


SPREADSHEET = {
    **{"+": operator.add, "-": operator.sub, "*": each(operator.mul), "/": operator.truediv},
    **{"=": each(operator.eq), "<>": operator.ne, "<": operator.lt, ">": operator.gt},
    **{">=": operator.ge, "&": operator.add, "^": power, "negate": operator.neg},
    **{
        name.upper(): getattr(math, name)
        for name in ["sqrt", "exp", "sin", "cos", "tanh", "atan", "asin", "erf"]
    },
    **{"LN": math.log, "INT": math.floor, "MOD": operator.mod, "ABS": abs, "MAX": max, "MIN": min},
    **{"LOWER": str.lower, "CHAR": lambda code: chr(int(code)), "SUMPRODUCT": sum},
    "array": lambda *values: list(values),
    "AND": operator.and_,
    "NA": lambda: math.nan,
    "SIGN": lambda a: (a > 0) - (a < 0),
    "ROUND": lambda a, digits: round(a, int(digits)),
    "MEDIAN": lambda *three: sorted(three)[1],
    "TRIM": lambda cell: re.sub(" +", " ", as_text(cell)).strip(" "),
    "EXACT": each(lambda a, b: as_text(a) == b),
    "INDEX": lambda values, _, place: values[int(place) - 1],
    "LOOKUP": lambda key, lows, values: values[bisect_right(lows, key) - 1],
    "YEAR": lambda serial: as_date(serial).year,
    "MONTH": lambda serial: as_date(serial).month,
    "DAY": lambda serial: as_date(serial).day,
    "WEEKDAY": lambda serial, kind: as_date(serial).weekday(),
    "DATE": lambda *fields: (datetime.datetime(*map(int, fields)) - DAY_0).days,
}


def parse_spreadsheet(tokens, level=0):
    """Read the tokens from the last. As in Excel, a minus sign binds tighter than a power."""
    if level < len(LEVELS):
        left = parse_spreadsheet(tokens, level + 1)
        while tokens and tokens[-1] in LEVELS[level]:
            left = tokens.pop(), left, parse_spreadsheet(tokens, level + 1)
        return left
    token = tokens.pop()
    if token == "-":
        return "negate", parse_spreadsheet(tokens, level)
    if token not in ("(", "{") and tokens[-1:] != ["("]:
        return token
    mark, operands = token if token in "({" else tokens.pop(), []
    while mark not in ")}":
        if tokens[-1] != ")":
            operands.append(parse_spreadsheet(tokens))
        mark = tokens.pop()
    return operands[0] if token == "(" else ("array" if token == "{" else token, *operands)


def calculate(part, row):
    match part:
        case "IF", test, then, otherwise:
            return calculate(then if calculate(test, row) else otherwise, row)
        case "IFERROR", value, otherwise:
            try:
                return calculate(value, row)
            except (ArithmeticError, ValueError):
                return calculate(otherwise, row)
        case name, *operands:
            value = SPREADSHEET[name](*[calculate(operand, row) for operand in operands])
            if isinstance(value, float) and not math.isfinite(value):
                raise OverflowError
            return value
    if part[0] == '"':
        text = part[1:-1].replace('""', '"')
        assert len(text) <= 255 and not re.search("[\t\n]", text)
        return text
    if column := re.fullmatch("([A-Z]+)2", part):
        return row[sum((ord(c) - 64) * 26**at for at, c in enumerate(column[1][::-1])) - 1]
    return part == "TRUE" if part.isalpha() else float(f"{float(part):.15g}")


def in_spreadsheet(formula, X):
    """Follow Excel's rules, as a real spreadsheet is too large a thing to test with."""

    def cells(column):
        if column.dtype.kind == "M":
            column = column.dt.tz_localize(None).dt.as_unit("us") - DAY_0
        column = column / pd.Timedelta(days=1) if column.dtype.kind == "m" else column
        column = column.astype(float) if column.dtype.kind in "iu" else column
        return [None if pd.isna(cell) else cell for cell in column.tolist()]

    assert formula[0] == "="
    tree = parse_spreadsheet(tokens := TOKEN.findall(formula[1:])[::-1])
    assert not tokens
    return [calculate(tree, row) for row in zip(*(cells(c) for _, c in X.items()), strict=True)]


class Runner:
    """Exports a `Predictor` and runs it on the rows of a data frame."""

    def __init__(self, name, request):
        self.name, self.language = name, "sql" if name[-6:] in ("sqlite", "duckdb") else name
        if name == "c":
            self.compile = request.getfixturevalue("compile_c")
        else:
            engines = {"sqlite": in_sqlite, "duckdb": in_duckdb, "excel": in_spreadsheet}
            self.engine = engines[name.split()[-1]]

    def __call__(self, predictor, X, **options):
        text = source(predictor, self.language, **options)
        return self.compile(text).predict(X) if self.name == "c" else self.engine(text, X)

    def probabilities(self, predictor, X):
        if self.name == "c":
            compiled = self.compile(source(predictor, "c"))
            return compiled.filled_by("predict_proba", X, len(predictor.classes))
        return np.transpose(
            [self(predictor, X, output="probability", of=c) for c in predictor.classes]
        )

    def log_odds(self, predictor, X):
        labels = predictor.classes[list(predictor.order[:-1])]
        if self.name == "c":
            return self.compile(source(predictor, "c")).filled_by("log_odds", X, len(labels))
        return np.transpose([self(predictor, X, output="log_odds", of=c) for c in labels])


@pytest.fixture(scope="session")
def compile_c(tmp_path_factory):
    if not shutil.which("cc"):
        pytest.skip("It needs a C compiler.")
    folder, numbers = tmp_path_factory.mktemp("c"), count()
    return lambda code: CompiledC(code, folder / f"model{next(numbers)}.so")


@pytest.fixture(
    scope="module", params=["c", "sqlite", "duckdb", "named sqlite", "named duckdb", "excel"]
)
def run(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.param.startswith("named"):
            patch.setattr(SQL, "longest", 0)
        yield Runner(request.param, request)
