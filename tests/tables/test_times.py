"""Dates and durations are read alike from every library, in every zone and resolution."""

import datetime
from zoneinfo import ZoneInfo

import dateutil.tz
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sympy
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = pytest.mark.filterwarnings("error")

OSLO = "Europe/Oslo"


def with_gaps(values):
    return pd.Series(values).mask(np.arange(len(values)) % 17 == 3)


rng = np.random.default_rng(0)
DAYS = with_gaps(pd.Timestamp("1969-06-01") + pd.to_timedelta(rng.integers(500, size=200), "D"))
WAITS = with_gaps(pd.to_timedelta(rng.integers(-(10**6), 10**7, 200), "ms"))
ZONED = pd.date_range("2021-10-29", periods=200, freq="30min", tz=OSLO)  # The clocks go back.
ZONED = with_gaps(ZONED)
Y = rng.normal(size=200) + 3 * (DAYS.dt.day_of_week == 5) + 5 * (ZONED.dt.hour == 2)


def pandas(cells):
    return pd.DataFrame({"t": cells})


def objects(column, convert):
    return pandas(pd.Series([None if pd.isna(c) else convert(c) for c in column], dtype=object))


def arrow_backed(column, kind=None):
    return pandas(
        pd.arrays.ArrowExtensionArray(pa.array(column).cast(kind or pa.array(column).type))
    )


ANY_FORM = {
    "ms": lambda t: pandas(t.dt.as_unit("ms")),
    "ns": lambda t: pandas(t.dt.as_unit("ns")),
    "objects": lambda t: pandas(t.astype(object)),
    "objects with NA": lambda t: pandas(t.astype(object).where(t.notna(), pd.NA)),
    "category": lambda t: pandas(t.astype("category")),
    "arrow-backed": arrow_backed,
    "polars": lambda t: pl.from_pandas(pandas(t)),
    "polars ns": lambda t: pl.from_pandas(pandas(t.dt.as_unit("ns"))),
    "pyarrow": lambda t: pa.table({"t": t}),
    "pyarrow dictionary": lambda t: pa.table({"t": pa.array(t).dictionary_encode()}),
    "lists": lambda t: [[cell] for cell in t],
}
FORMS = {
    f"{kind} as {name}": (column, form)
    for kind, column in {"days": DAYS, "zoned": ZONED, "waits": WAITS}.items()
    for name, form in ANY_FORM.items()
} | {
    "NumPy days": (DAYS, lambda t: t.to_numpy("M8[D]")[:, None]),
    "NumPy durations": (WAITS, lambda t: t.to_numpy()[:, None]),
    "NumPy scalars": (DAYS, lambda t: objects(t, pd.Timestamp.to_datetime64)),
    "date": (DAYS, lambda t: objects(t, pd.Timestamp.date)),
    "datetime": (ZONED, lambda t: objects(t, pd.Timestamp.to_pydatetime)),
    "timedelta": (WAITS, lambda t: objects(t, pd.Timedelta.to_pytimedelta)),
    "periods": (DAYS, lambda t: pandas(t.dt.to_period("D"))),
    "dateutil": (ZONED, lambda t: pandas(t.dt.tz_convert(dateutil.tz.gettz(OSLO)))),
    "polars Date": (DAYS, lambda t: pl.from_pandas(pandas(t)).cast(pl.Date)),
    "pyarrow date": (DAYS, lambda t: pa.table({"t": pa.array(t).cast(pa.date32())})),
    "arrow-backed date": (DAYS, lambda t: arrow_backed(t, pa.date32())),
}


def exported(model):
    exec(model.to_python(), module := {})
    return module["predict"]


@pytest.mark.parametrize(("column", "form"), FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_model_and_exports(line, rows_of, column, form):
    expected, X = line.fit(pandas(column), Y).predict(pandas(column)), form(column)
    assert_array_equal(rows_of(X, Y).X, rows_of(pandas(column), Y).X)
    assert_array_equal(line.fit(X, Y).predict(X), expected)
    assert_allclose(exported(line)(X), expected, atol=1e-9)
    is_named = hasattr(X, "columns")
    function = sympy.lambdify([sympy.Symbol("t" if is_named else "x0")], line.to_sympy())
    cells = X["t"] if is_named else [row[0] for row in X]
    assert_allclose(function(cells), expected, atol=1e-9)


@pytest.mark.parametrize("zone", [OSLO, "UTC", "+05:30", "-03:00"])
def test_the_same_instant_in_another_zone_gives_the_same_prediction(line, zone):
    X = pandas(ZONED.dt.tz_convert(zone))
    expected = line.fit(pa.Table.from_pandas(X), Y).predict(X)
    zones = [ZoneInfo("Asia/Kathmandu"), datetime.UTC]
    mixed = objects(ZONED, lambda cell: cell.to_pydatetime().astimezone(zones[cell.minute > 0]))
    for other in mixed, pl.from_pandas(pandas(ZONED.dt.tz_convert("America/Lima"))):
        assert_array_equal(line.predict(other), expected)
        assert_allclose(exported(line)(other), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("seen", "asked", "cause"),
    [
        (ZONED, DAYS, "dates without a time zone where dates with a.*tz_localize"),
        (DAYS, ZONED, "dates with a time zone where dates without a.*tz_localize"),
        (DAYS, WAITS, "durations where dates"),
        (WAITS, DAYS, "dates without a time zone where durations"),
        (DAYS, DAYS.astype(str), "text where dates.*to_datetime"),
        (WAITS, Y, "other values where durations"),
    ],
)
@pytest.mark.parametrize("form", [ANY_FORM[name] for name in ("objects", "polars", "pyarrow")])
def test_another_kind_of_time_is_refused_in_predict(line, seen, asked, cause, form):
    line.fit(pandas(seen), Y)
    for predict in line.predict, exported(line):
        with pytest.raises(ValueError, match=f"Column 't' of X holds {cause}"):
            predict(form(asked))


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ([ZONED[0], DAYS[0]], "without a time zone where dates with"),
        ([ZONED[0], ZONED[1].tz_convert("UTC")], "several time zones.*tz_convert"),
        ([DAYS[0], WAITS[0]], "durations where dates"),
        ([DAYS[0], 20200131], "other values where dates"),
    ],
)
def test_a_mixed_column_is_refused_in_fit(line, cells, cause):
    with pytest.raises(ValueError, match=f"Column 't' of X.*{cause}"):
        line.fit(pandas(pd.Series(cells, dtype=object)), [1, 2])


@pytest.mark.parametrize("column", [DAYS, ZONED, WAITS])
def test_a_row_alone_gets_the_same_prediction_even_if_it_is_a_gap(line, column):
    expected = line.fit(pandas(column), Y).predict(pandas(column))
    for predict in line.predict, exported(line):
        assert_allclose([predict(pandas([cell]))[0] for cell in column[:8]], expected[:8])
        for gap in None, np.nan, pd.NaT, pd.NA:
            assert_allclose(predict(pandas([gap])), expected[3])


def test_nanoseconds_count_in_a_duration(line):
    X = pandas(pd.to_timedelta(np.arange(20), "ns"))
    line.fit(X, 1e-9 * np.arange(20))
    for predict in line.predict, exported(line):
        assert_allclose(predict(X.astype(object)), 1e-9 * np.arange(20), atol=1e-15)


def test_numpys_months_are_durations_of_one_length(line):
    X = np.arange(20).astype("m8[M]")[:, None]
    for predict in line.fit(X, np.arange(20)).predict, exported(line):
        assert_allclose(predict(X), np.arange(20), atol=1e-9)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_time_of_day_is_a_duration_since_midnight(line, frame):
    X = frame({"t": [datetime.time(hour, 30) for hour in range(24)]})
    line.fit(X, np.arange(24) + 0.5)
    assert line._table.texts == ["hours(t)"]
    assert_allclose([*line._model.slopes, line._model.intercept], [1, 0], atol=1e-9)
    assert_allclose(exported(line)(X), line.predict(X))


def test_constant_and_empty_dates_are_ignored(line):
    X = pd.DataFrame({"t": DAYS, "same": DAYS[0], "none": pd.NaT, "again": DAYS})
    assert line.fit(X, Y).ignored_columns_ == ["same", "none", "again"]
