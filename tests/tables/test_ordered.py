"""Ordered categories keep their order."""

import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sympy
from numpy.testing import assert_allclose

from skevo.formulas.parsing import Parser
from skevo.tables.frames import Frame

SIZES = ["XS", "S", "M", "L", "XL"]
ORDERED = pd.Categorical(["L", "XS", "S", "XL", "S", None] * 5, SIZES, ordered=True)
FORMS = {
    "pandas": pd.DataFrame({"size": ORDERED}),
    "polars": pl.DataFrame({"size": pa.array(ORDERED).to_pylist()}, {"size": pl.Enum(SIZES)}),
    "pyarrow": pa.table({"size": ORDERED}),
    "chunks": pa.concat_tables(
        [pa.table({"size": ORDERED[:15]}), pa.table({"size": ORDERED[15:]})]
    ),
    "arrow-backed": pd.DataFrame({"size": pd.arrays.ArrowExtensionArray(pa.array(ORDERED))}),
}


@pytest.mark.parametrize("X", FORMS.values(), ids=FORMS)
def test_the_rank_follows_the_declared_order_and_any_effect_still_fits(line, X):
    y = [0, 7, 1, 3, 1, 5] * 5
    assert_allclose(line.fit(X, y).predict(X), y, atol=1e-9)
    rank = line._table.features[0]
    assert (rank.text, rank.arguments) == ("rank(size)", (tuple(SIZES), 2))


def test_a_rank_is_stored_parsed_and_exported(line):
    line = copy.deepcopy(line.fit(FORMS["pandas"], range(30)))
    assert Parser(line._table.texts).parse("rank(size)").value == 0
    new = pd.DataFrame({"size": [*SIZES, " xl", "new", None]})
    ranks = next(line._table.blocks(Frame(new), [0]))
    assert_allclose(ranks, [[1, 2, 3, 4, 5, 5, 2, 2]])
    exec(line.to_python(), exported := {})
    assert_allclose(exported["predict"](new), line.predict(new))
    expression = pickle.loads(pickle.dumps(line.to_sympy()))
    assert_allclose(sympy.lambdify("size", expression)(new["size"]), line.predict(new))
    assert '!strcmp(size, "XL") ? 5.0 : 2.0)' in sympy.ccode(expression)


@pytest.mark.parametrize(
    "X",
    [
        pd.DataFrame({"size": ORDERED.as_unordered()}),
        pa.table({"size": ORDERED.as_unordered()}),
        FORMS["polars"].cast(pl.String).cast(pl.Categorical),
        pd.DataFrame({"size": ORDERED.set_categories(["S", "L"])}),
    ],
)
def test_there_is_no_rank_without_an_order_or_of_two_categories(line, X):
    assert "rank(size)" not in line.fit(X, np.arange(30))._table.texts
