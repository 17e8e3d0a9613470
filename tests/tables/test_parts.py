"""The parts of a date are right, and only those are offered that the rows can support."""

import copy
import datetime
import pickle
import re

import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sympy.core.symbol import Str

from skevo.formulas.parsing import Parser
from skevo.tables.cells import Categories, as_found
from skevo.tables.dates.part_choice import choose_parts
from skevo.tables.dates.parts import CALENDAR, Part
from skevo.tables.frames import cells_of

ORDINALS = ["1st", "2nd", "3rd", "4th", "5th"]
BY_PANDAS = {
    "time_of_day": lambda t: t.hour + t.minute / 60 + t.second / 3600,
    "hour": lambda t: t.hour,
    "weekend": lambda t: t.day_of_week >= 5,
    "weekday": lambda t: t.day_name()[:3],
    "hour_of_week": lambda t: f"{t.day_name()[:3]} {t.hour:02}:00",
    "day_of_month": lambda t: t.day,
    "day_of_year": lambda t: t.day_of_year,
    "month": lambda t: t.month_name()[:3],
    "week_of_year": lambda t: min((t.day_of_year + 6) // 7, 52),
    "month_and_day": lambda t: f"{t.month_name()[:3]} {t.day}",
    "nth_weekday": lambda t: (
        f"{ORDINALS[(t.day - 1) // 7]} {t.day_name()[:3]} of {t.month_name()[:3]}"
    ),
}
ZONES = [None, "UTC", "America/Sao_Paulo", "Australia/Lord_Howe", "Pacific/Apia", "-09:30"]


def times_of(dates):
    return as_found(cells_of(pd.Series(dates), "t"), "t")


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.integers(-(10**9), 2 * 10**9), min_size=1, max_size=5), st.sampled_from(ZONES))
@example([1541300399, 1541300400], "America/Sao_Paulo")  # The clocks skip midnight.
@example([1325239199, 1325239200], "Pacific/Apia")  # They skip a whole day.
@example([-1, 0, 951782400], None)
def test_calendar_parts_agree_with_pandas(seconds, zone):
    dates = pd.to_datetime(seconds, unit="s", utc=True).tz_convert(zone)
    times = times_of(dates)
    for name, by_pandas in BY_PANDAS.items():
        found, expected = Part(name).of(times), list(map(by_pandas, dates))
        if isinstance(found, Categories):
            assert [found.values[code] for code in found.codes] == expected
        else:
            assert found == pytest.approx(np.array(expected, float))
    angle = 2 * np.pi * (dates.day_of_year - 0.5) / 365.25
    assert_allclose(Part("year_sin").of(times), np.sin(angle), atol=0.04)
    assert_allclose(Part("year_cos").of(times), np.cos(angle), atol=0.04)
    elapsed = (dates - pd.Timestamp("2018-11-04 03:00", tz=zone)) / pd.Timedelta(hours=1)
    assert_allclose(Part("hours", "2018-11-04 03:00").of(times), elapsed)


YEARLY = "day_of_year year_sin year_cos month"


@pytest.mark.parametrize(
    ("n_dates", "step", "trend", "seasons"),
    [
        (100, "10ms", "seconds_since(t, '2021-03-01 08:20:00')", ""),
        (100, "min", "minutes_since(t, '2021-03-01 08:20')", ""),
        (20, "h", "hours_since(t, '2021-03-01 08:00')", ""),
        (120, "h", "days_since(t, '2021-03-01')", "time_of_day hour"),
        (10, "D", "days_since(t, '2021-03-01')", ""),
        (60, "D", "days_since(t, '2021-03-01')", "weekend weekday"),
        (30, "7D", "days_since(t, '2021-03-01')", ""),
        (200, "7D", "years_since(t, '2021-01-01')", f"{YEARLY} week_of_year"),
        (120, "ME", "years_since(t, '2021-01-01')", YEARLY),
        (120, "QS", "years_since(t, '2021-01-01')", YEARLY),
        (50, "YE", "years_since(t, '2021-01-01')", ""),
        (30_000, "h", "years_since(t, '2021-01-01')", " ".join(CALENDAR)),
    ],
)
def test_only_the_parts_that_the_dates_support_are_offered(n_dates, step, trend, seasons):
    dates = pd.date_range("2021-03-01 08:20", periods=n_dates, freq=step)
    first, *others = (part for part, _ in choose_parts(times_of(dates), n_dates))
    assert first.write("t") == trend
    assert [part.name for part in others] == seasons.split()


@pytest.mark.parametrize(
    ("step", "text"), [("ms", "seconds"), ("10s", "minutes"), ("h", "hours"), ("400D", "days")]
)
def test_a_duration_is_a_number_in_a_unit_that_is_shown(line, step, text):
    X = pd.DataFrame({"wait": pd.timedelta_range(0, periods=30, freq=step)})
    line.fit(X, X["wait"] / pd.Timedelta(**{text: 1}))
    assert line._table.texts == [f"{text}(wait)"]
    assert_allclose(line._model.slopes, [1])


def test_a_stand_in_date_neither_sets_the_unit_nor_adds_seasons(line):
    dates = [datetime.date(2021, 3, day) for day in range(1, 11)] + [datetime.date.max] * 2
    X, y = pd.DataFrame({"t": dates}), [*range(10), -5, -4]
    assert_allclose(line.fit(X, y).predict(X), [*range(10), -4.5, -4.5], atol=1e-6)
    assert {feature.subject for feature in line._table.features} == {"days_since(t, '2021-03-01')"}


def sales_on(dates):
    is_christmas = (dates.month == 12) & (dates.day == 25)
    is_thanksgiving = (dates.month == 11) & (dates.day_of_week == 3) & ((dates.day - 1) // 7 == 3)
    trend = (dates.tz_localize(None) - pd.Timestamp("2010")).days / 365
    return np.array(trend + 3 * (dates.day_of_week == 5) - 9 * is_christmas + 6 * is_thanksgiving)


@pytest.fixture
def shop():
    dates = pd.date_range("2010", "2019-12-31", tz="America/Chicago")
    y = sales_on(dates) + np.random.default_rng(0).normal(0, 0.2, len(dates))
    return pd.DataFrame({"sold on": dates}), y


@pytest.mark.parametrize("n_years", [2, 3, 10])
def test_the_trend_the_week_and_holidays_go_on_in_later_years(line, shop, n_years):
    X, y = (each[-365 * n_years :] for each in shop)
    later = pd.date_range("2021", "2022-12-31", tz="America/Chicago")
    found = line.fit(X, y).predict(pd.DataFrame({"sold on": later}))
    assert np.abs(found - sales_on(later)).max() < 1
    assert [text for text in line._table.texts if re.match(r"\((month_and|nth)", text)] == [
        "(month_and_day('sold on') == 'Dec 25')",
        "(nth_weekday('sold on') == '4th Thu of Nov')",
    ]


def test_a_seasons_effects_are_named_and_in_the_calendars_order(line, shop):
    effects = line.fit(*shop).effects_["weekday(sold on)"]
    assert list(effects.index[:3]) == ["Mon", "Tue", "Wed"]
    assert effects["Sat"] - effects["Fri"] == pytest.approx(3, abs=0.1)


def test_a_single_odd_day_is_no_holiday(line, shop):
    X, y = shop
    expected = line.fit(X, y)._table.texts
    y[100] += 20
    indicators = {text for text in line.fit(X, y)._table.texts if "==" in text}
    assert indicators <= set(expected)


def test_seasons_that_predict_nothing_have_no_effect(line, shop):
    X, y = shop
    assert not line.fit(X, np.random.default_rng(0).normal(size=len(y))).effects_


def test_neither_the_order_of_the_rows_nor_copies_of_them_matter(rows_of, shop):
    X, y = shop[0][:15], shop[1][:15]
    rows = np.random.default_rng(0).permutation(60) % 15
    assert_array_equal(rows_of(X.iloc[rows], y[rows]).X, rows_of(X, y).X)


def test_every_text_parses_back_and_the_table_is_stored_whole(line, shop):
    X, y = shop
    X = X.assign(wait=pd.to_timedelta(y**2, "h"))
    X.iloc[::9] = None
    texts = line.fit(X, y)._table.texts
    assert {"(weekday('sold on') == 'Sat')", "missing('sold on')", "days(wait)"} <= set(texts)
    assert [Parser(texts).parse(text).value for text in texts] == list(range(len(texts)))
    assert copy.deepcopy(line)._table == line._table


@pytest.mark.parametrize(
    ("where", "entries"),
    [
        ("columns", {"zone": "Mars/Olympus"}),
        ("columns", {"holds": "durations"}),
        ("features", {"part": {"name": "fortnight", "start": ""}}),
        ("features", {"part": {"name": "days", "start": "NaT"}}),
        ("features", {"part": {"name": "days", "start": "soon"}}),
        ("features", {"part": {"name": "weekday", "start": ""}}),
    ],
)
def test_a_damaged_part_is_refused(line, shop, where, entries):
    state = line.fit(shop[0][:50], shop[1][:50]).__getstate__()
    state["fitted"]["table"][where][0] |= entries
    with pytest.raises(ValueError, match=r"invalid|soon"):
        line.__setstate__(state)


def test_sympy_shows_pickles_substitutes_and_differentiates_parts(line, shop):
    X, y = shop
    expression = pickle.loads(pickle.dumps(line.fit(X, y).to_sympy()))
    assert "indicator(weekday(sold on), 'Sat')" in str(expression)
    assert r"\operatorname{weekday}" in sympy.latex(expression)
    found = expression.subs({sympy.Symbol("sold on"): Str("2010-01-02 06:00Z")})
    assert float(found) == pytest.approx(line.predict(X)[1])
    (trend,) = (each for each in expression.atoms(sympy.Function) if str(each).startswith("years"))
    assert float(expression.diff(trend)) == pytest.approx(1, abs=0.01)
