import copy
import datetime
import hashlib
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from skevo.formulas.evaluation import BLOCK_ROWS
from skevo.tables.feature_choice import MOST_INDICATORS

SAME_TABLE = {
    "lists": lambda X: X.to_numpy().tolist(),
    "object array": lambda X: X.to_numpy(),
    "object frame": lambda X: X.astype(object),
    "nullable": lambda X: X.convert_dtypes(),
    "narrow": lambda X: X.astype({"size": "float16", "count": "uint8"}),
    "category": lambda X: X.astype({"kind": pd.CategoricalDtype(["yew", "oak", "ash", "elm"])}),
    "fractions as category": lambda X: X.astype({"size": "category"}),
    "sparse column": lambda X: X.astype({"count": pd.SparseDtype(int)}),
    "decimals": lambda X: X.assign(size=X["size"].map(Decimal)),
    "odd index": lambda X: X.set_axis(["same"] * len(X)),
    "number labels": lambda X: X.set_axis([7, 2.5, 0, -1], axis=1),
    "mixed labels": lambda X: X.set_axis(["a", 1, None, ("b", 2)], axis=1),
    "two-level labels": lambda X: pd.concat({"top": X}, axis=1),
    "polars": lambda X: pl.DataFrame(X.to_dict("list")),
    "polars category": lambda X: pl.DataFrame(X.to_dict("list")).cast({"kind": pl.Categorical}),
    "pyarrow": lambda X: pa.Table.from_pandas(X),
    "pyarrow dictionary": lambda X: pa.Table.from_pandas(X.astype({"kind": "category"})),
    "arrow dtypes": lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
    "arrow fractions as category": lambda X: X.astype({"size": "double[pyarrow]"}).astype(
        {"size": "category"}
    ),
    "outer spaces": lambda X: X.assign(kind=X["kind"].where(X["flag"], " " + X["kind"] + "\t")),
    "constant columns": lambda X: X.assign(one=1.0, word="same")[["one", "word", *X]],
    "empty columns": lambda X: X.assign(nan=np.nan, none=None, na=pd.NA),
    "duplicate columns": lambda X: X.assign(again=X["size"], kind_again=X["kind"].str.upper()),
    "duplicate labels": lambda X: pd.concat([X, X], axis=1),
    "identifier": lambda X: X.assign(id=[f"row-{i}" for i in range(len(X))])[["id", *X]],
}


@pytest.mark.filterwarnings("ignore:The text in")
@pytest.mark.parametrize("change", SAME_TABLE.values(), ids=SAME_TABLE)
def test_other_forms_give_the_clean_tables_result(line, rows_of, clean, change):
    X, y = clean
    expected, other = line.fit(X, y).predict(X), change(X)
    assert_array_equal(rows_of(other, y).X, rows_of(X, y).X)
    assert_array_equal(line.fit(other, y).predict(other), expected)
    exec(line.to_python(), exported := {})
    assert_allclose(exported["predict"](other), expected)


GAPS = {
    "None": lambda X: X.astype(object).where(X.notna(), None),
    "NA": lambda X: X.convert_dtypes(),
    "NA objects": lambda X: X.convert_dtypes().astype(object),
    "polars": lambda X: pl.DataFrame(X.convert_dtypes().to_dict("list")),
    "pyarrow": lambda X: pa.Table.from_pandas(X.astype({"kind": "category"})),
    "blanks": lambda X: X.astype(object).where(X.notna(), " "),
}


@pytest.mark.parametrize("change", GAPS.values(), ids=GAPS)
def test_every_kind_of_gap_is_the_same(line, clean, change):
    X, y = clean
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.1)
    expected = line.fit(X, y).predict(X)
    assert_array_equal(line.fit(change(X), y).predict(change(X)), expected)
    exec(line.to_python(), exported := {})
    assert_allclose(exported["predict"](change(X)), expected)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["130", "165", "?"], r"text such as '\?'.*na_values"),
        ([130, 165.0, "?"], r"text such as '\?'"),
        (["0", "0", "0", "?", "n/a"], r"text such as '\?'"),
        (["1,5", "2,25", "3"], "text such as '1,5'.*decimal="),
        (["1", "2", "3"], "text such as '1'.*to_numeric.*category"),
        (["$1,200.50", "12 %", " 3e-4"], "text"),
        ([f"{i} kg" for i in range(40)], "text such as '0 kg'"),
        ([f"{i / 7:.1f}\N{DEGREE SIGN}F" for i in range(120)], "text such as"),
        ([f"{i} cu. yd" for i in range(120)], "text such as"),
        ([f"CHF {i}.50" for i in range(120)], "text such as"),
        ([f"{i // 12} ft {i % 12} in" for i in range(120)], "text such as"),
        (pd.to_timedelta(range(120), "h").astype(str), "(text such as|dates)"),
        (pd.date_range("2020", periods=120).strftime("%a %b %d %Y"), "dates"),
        (pd.date_range("2020", periods=120).strftime("%d%b%y").str.upper(), "dates"),
        ([datetime.date(2020, 1, 31), "soon"], "text where dates"),
        (["2020-01-31", "2020-02-01 10:00"], "dates.*to_datetime"),
        (["31.01.2020", "1/2/20"], "dates"),
        (["31 Jan 2020", "February 1, 2020"], "dates"),
        (["2020-01", "9:30 PM"], "dates"),
        ([1.0, -np.inf], "infinity, first in row 1"),
        ([1j, 2], "complex"),
        ([[1], [2, 3]], "string or a number"),
    ],
)
def test_an_ambiguous_column_is_named_with_the_cure(line, clean, cells, cause):
    X, y = clean
    bad = X.assign(size=pd.Series(cells).iloc[np.arange(len(X)) % len(cells)].array)
    with pytest.raises((ValueError, TypeError), match=f"Column 'size' of X.*{cause}"):
        line.fit(bad, y)
    assert not hasattr(line, "n_features_in_")
    with pytest.raises((ValueError, TypeError), match="Column 'size' of X"):
        line.fit(X, y).predict(bad)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": [1, np.nan, 3]}, "y contains NaN.*first in row 1. Drop"),
        ({"y": pd.array([1, None, 3])}, "y contains NaN"),
        ({"y": [1, np.inf, 3]}, "y contains infinity"),
        ({"y": ["1", "2", "3"]}, "y holds text"),
        ({"y": [1, 2]}, "y has the shape"),
        ({"y": np.ones((3, 2))}, "y should be a 1d array.*MultiOutputRegressor"),
        ({"y": pl.DataFrame({"a": [1, 2, 3], "b": [3, 1, 2]})}, "MultiOutputRegressor"),
        ({"y": pd.to_timedelta([1, 2, 3], "s")}, "y holds dates or durations"),
        ({"sample_weight": [1, -1, 1]}, "sample_weight is negative in row 1"),
        ({"sample_weight": [1, np.nan, 1]}, "sample_weight contains NaN"),
        ({"sample_weight": [0, 0, 0]}, "sample_weight is zero"),
        ({"X": scipy.sparse.eye_array(3)}, r"Sparse.*toarray"),
        ({"X": [[1], [2, 3], [4]]}, "same length"),
        ({"X": pd.Series([1, 2, 3])}, "Reshape"),
        ({"X": np.ma.masked_equal([[1], [2], [4]], 2)}, "Masked.*filled"),
        ({"X": pl.DataFrame({"a": [{"b": 1, "c": 2}] * 3})}, "'a' of X is nested"),
        ({"X": pl.LazyFrame({"a": [1, 2, 3]})}, r"lazy.*collect"),
        ({"X": None}, "2D array"),
        ({"X": pd.DataFrame([[1, 2], [3, 5], [4, 4]], columns=["a", "a"])}, "both named 'a'"),
    ],
)
def test_other_bad_input_is_named(line, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        line.fit(**{"X": [[1], [2], [4]], "y": [1, 2, 3]} | arguments)


def test_a_dict_of_columns_is_refused_with_the_cure(line):
    X, y = {"a": [1, 2, 4]}, [1, 2, 3]
    with pytest.raises(TypeError, match=r"X is a dict.*pandas.DataFrame\(X\)"):
        line.fit(X, y)
    line.fit(pd.DataFrame(X), y)
    with pytest.raises(TypeError, match="X is a dict"):
        line.predict(X)


def labels(line):
    return [feature.label for feature in line._table.features]


def test_two_categories_need_one_indicator_and_a_gap_is_a_third(line):
    X = pd.DataFrame({"sex": ["F", "F", "F", "M", "M", "F"]})
    assert labels(line.fit(X, range(6))) == ["sex == 'M'"]
    X.loc[0, "sex"] = None
    assert labels(line.fit(X, range(6))) == ["sex == 'F'", "sex == 'M'", "missing(sex)"]


@pytest.mark.parametrize(
    "cells",
    [
        pd.Categorical(["1", "2"]),
        pd.Categorical([1, 2]),
        pd.cut([1, 2], 2),
        ["2wd", "4wd"],
        ["5-9", "10-20"],
        ["<5", "65+"],
        ["t1", "t2"],
        ["May 2020", "June 2020"],
    ],
)
def test_categories_may_look_like_numbers(line, cells):
    X, y = pd.DataFrame({"code": cells}).iloc[[0, 1] * 5], [3, 8] * 5
    assert_allclose(line.fit(X, y).predict(X), y)
    exec(line.to_python(), exported := {})
    assert_allclose(exported["predict"](X), y)


def test_category_codes_match_by_value_whatever_their_type(line):
    line.fit(pd.DataFrame({"code": pd.Categorical([1, 2, 3] * 3)}), [5, 0, 9] * 3)
    assert_allclose(line.predict(pd.DataFrame({"code": [3.0, 1.0]})), [9, 5])
    assert_allclose(line.predict(pd.DataFrame({"code": ["3", "1"]})), [9, 5])


def test_only_the_commonest_of_many_categories_get_indicators(line):
    codes = np.random.default_rng(0).zipf(1.2, 20_000) % 3000
    X = pd.DataFrame({"town": [f"t{code}" for code in codes], "x": np.arange(len(codes))})
    line.fit(X, codes == 1)
    assert "town == 't1'" in labels(line)
    assert len(labels(line)) <= MOST_INDICATORS + 2
    assert "effect(town)" in labels(line)


def test_an_identifier_is_dropped_even_if_whole_rows_repeat(line, clean):
    X, y = clean
    expected = labels(line.fit(X, y))
    X = SAME_TABLE["identifier"](X)
    with pytest.warns(UserWarning, match="left out"):
        assert labels(line.fit(pd.concat([X] * 3), np.tile(y, 3))) == expected


def test_new_gaps_get_the_median_and_new_categories_no_indicator(line, clean):
    X, y = clean
    line.fit(X, y)
    new = X.assign(size=np.nan, kind="yew")
    assert_array_equal(
        line.predict(new), line.predict(X.assign(size=X["size"].median(), kind=None))
    )


def test_rows_of_weight_zero_teach_nothing(line, clean):
    X, y = clean
    expected = line.fit(X, y)._table
    both = pd.concat([X, X.assign(size=1e6, count=np.nan, kind="yew")])
    assert line.fit(both, np.tile(y, 2), np.repeat([1, 0], len(y)))._table == expected


@pytest.mark.parametrize("labels", [["a", "b"], [0, 1], ["a", 1]])
def test_reordered_columns_raise(line, labels):
    X = pd.DataFrame([[1, 2], [3, 5], [4, 4]], columns=labels)
    with pytest.raises(ValueError, match="same order"):
        line.fit(X, [1, 2, 3]).predict(X.iloc[:, ::-1])


@pytest.mark.parametrize("container", [np.array, np.asfortranarray, pd.DataFrame])
def test_long_tables_predict_block_by_block_and_stay_unmodified(line, container):
    cells = np.random.default_rng(0).random((2 * BLOCK_ROWS + 5, 3))
    y = cells @ [1, 2, 3]
    line.fit(container(cells), y)
    y[-2] += np.median(cells[:, 0]) - cells[-2, 0]
    cells[-2, 0] = np.nan
    X = container(cells)
    before = copy.deepcopy((X, y))
    assert_allclose(line.predict(X), y)
    line.fit(X, y, sample_weight=y)
    assert_array_equal(X, before[0])
    assert_array_equal(y, before[1])


def predictions_by_every_route(line, X):
    """Of the whole batch, of each row alone, and of the exported source."""
    exec(line.to_python(), exported := {})
    alone = [line.predict(X.iloc[[row]].infer_objects())[0] for row in range(len(X))]
    return line.predict(X), alone, exported["predict"](X)


def test_all_text_that_is_left_out_is_named_in_one_warning(line, clean):
    X, y = clean
    hashes = [hashlib.sha1(bytes([row])).hexdigest() for row in range(len(X))]
    X = X.assign(hash=hashes, patient=[f"Patient {i}" for i in X.index], site="Oslo", one=1)
    with pytest.warns(UserWarning, match=r"\['hash', 'patient', 'site'\]") as caught:
        line.fit(X, y)
    assert [warning.filename for warning in caught] == [__file__]
    assert line.ignored_columns_ == ["hash", "patient", "site", "one"]


@pytest.mark.parametrize("n_others", [0, 50])
def test_outer_spaces_and_a_new_case_do_not_change_a_category(line, n_others):
    kinds = ["yes", "no", *(f"other{i}" for i in range(n_others))]
    X = pd.DataFrame({"c": kinds * 9, "x": range(9 * len(kinds))})
    line.fit(X, list(range(len(kinds))) * 9)
    new = pd.DataFrame({"c": ["yes", " yes", "YES ", "no", "No", "no\n"], "x": 0})
    for found in predictions_by_every_route(line, new):
        assert_allclose(found, [0, 0, 0, 1, 1, 1], atol=1e-3)


def test_categories_that_differ_only_in_case_stay_apart_with_a_warning(line):
    X = pd.DataFrame({"gene": ["AA", "Aa", "aa", "other"] * 5})
    with pytest.warns(UserWarning, match=r"\['AA', 'Aa', 'aa'\] in 'gene'"):
        line.fit(X, [2, 1, 0, 7] * 5)
    unknown = line.predict(pd.DataFrame({"gene": ["new"]}))[0]
    new = pd.DataFrame({"gene": ["AA", " Aa", "aa", "OTHER", "aA"]})
    for found in predictions_by_every_route(line, new):
        assert_allclose(found, [2, 1, 0, 7, unknown], atol=1e-9)


@pytest.mark.parametrize(
    ("seen", "asked"),
    [
        (pd.Categorical(2**60 + np.arange(3)), 2**60 + np.arange(2)),
        (pd.Categorical(2**60 + np.arange(3)), pd.array([2**60, 2**60 + 1, None])),
        (pd.arrays.ArrowExtensionArray(pa.array([30, 10, 20]).dictionary_encode()), [30.0, 10.0]),
        (["True", "False", "unknown"], [True, False]),
        (pd.Categorical(["01", "2", "x"]), [1, 2]),
    ],
)
def test_a_rows_prediction_does_not_depend_on_its_batch(line, seen, asked):
    line.fit(pd.DataFrame({"c": seen}).iloc[[0, 1, 2] * 4].assign(x=range(12)), [5, 0, 9] * 4)
    new = pd.DataFrame({"c": asked, "x": 0.5})
    for found in (*predictions_by_every_route(line, new), line.predict(pd.concat([new] * 6000))):
        assert_allclose(found[:2], [5, 0], atol=1e-9)


def test_a_target_of_words_is_referred_to_a_classifier(line):
    with pytest.raises(ValueError, match=r"text such as 'yes'.*Classifier"):
        line.fit([[1], [2], [3]], ["yes", "no", "yes"])
