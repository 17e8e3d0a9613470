"""Choose the parts of a date or a duration that its training rows can support."""

from collections.abc import Iterator

import numpy as np

from skevo.kernels.arrays import Doubles
from skevo.tables.cells import Categories
from skevo.tables.dates.parts import CALENDAR, DAY, HOUR, MONTH, UNITS, WEEK, YEAR, Part
from skevo.tables.dates.times import Times
from skevo.tables.statistics import tame_range

# All of these numbers are rules of thumb.
# Time is counted in the largest unit of which the column spans so many.
_LEAST_UNITS = 3
_ROWS_PER_CATEGORY = 3  # A part needs so many distinct rows for each category.
_CATEGORIES_PER_NUMBER = 5  # A part that is a number is reckoned as so many categories.
# A day of the year needs fewer, since one holiday may stand far out on two rows.
_ROWS_PER_HOLIDAY = 1.25
# Categories have indicators beside their effect if there are so many rows for each.
_ROWS_PER_INDICATOR = 10
# Monthly figures that are dated on the last day fall on so many days of the month.
_MONTH_ENDS = 4
# For a trend in each unit, the type that rounds its start, and the type that shows it.
_STARTS = {
    "years": ("M8[Y]", "M8[D]"),
    "days": ("M8[D]", "M8[D]"),
    "hours": ("M8[h]", "M8[m]"),
    "minutes": ("M8[m]", "M8[m]"),
    "seconds": ("M8[s]", "M8[s]"),
}


def choose_parts(times: Times, n_rows: int) -> Iterator[tuple[Part, bool]]:
    """Yield each part, and whether its categories get indicators. `n_rows` leaves out copies."""
    clock = np.unique(times.clock[~np.isnan(times.clock)])
    if not len(clock):
        return
    # A stand-in such as 9999-12-31 says nothing of the span.
    first, last = tame_range(clock)
    if times.holds == "durations":
        unit = _unit(max(-first, last))
        # `years(wait)` would read as a date's year.
        yield Part("days" if unit == "years" else unit), False
        return
    yield _trend(first, last), False
    step = _step(clock)
    for name, season in CALENDAR.items():
        if last - first < season.least_span or step > season.step:
            continue
        part = Part(name)
        n_categories = _count_categories(part.of(times))
        least_rows = _ROWS_PER_HOLIDAY if part.is_holiday else _ROWS_PER_CATEGORY
        if n_categories > 1 and n_rows >= least_rows * n_categories:
            yield part, season.has_indicators and n_rows >= _ROWS_PER_INDICATOR * n_categories


def _unit(span: float) -> str:
    return next((name for name, unit in UNITS.items() if span >= _LEAST_UNITS * unit), "seconds")


def _trend(first: float, last: float) -> Part:
    """Count from a round time at or before the first date."""
    unit = _unit(last - first)
    rounding, shown = _STARTS[unit]
    start = np.datetime64(int(first // 1), "s").astype(rounding).astype(shown)
    return Part(unit, str(start).replace("T", " "))


def _step(clock: Doubles) -> float:
    """Tell whether distinct dates go by the hour, day, week, month or year."""
    dates = Times(clock, "dates", "")

    def count(name: str) -> int:
        return _count_categories(Part(name).of(dates))

    if count("hour") > 1:
        return HOUR
    if count("day_of_month") <= _MONTH_ENDS:
        return MONTH if count("month") > 1 else YEAR
    return DAY if count("weekday") > 1 else WEEK


def _count_categories(part: Doubles | Categories) -> int:
    if isinstance(part, Categories):
        return int(np.count_nonzero(np.bincount(part.codes + 1)[1:]))
    return _CATEGORIES_PER_NUMBER
