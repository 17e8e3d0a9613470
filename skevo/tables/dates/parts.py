"""A part is a number or a category that is read off a date or a duration, such as its weekday.

A feature treats a part as it would a column, which gives `weekday(date) == 'Sat'`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from skevo.kernels.arrays import Doubles
from skevo.storage.state import State, read_text, require
from skevo.tables.cells import Categories, Category
from skevo.tables.dates import time_encoders
from skevo.tables.dates.times import Times

MINUTE, HOUR, DAY = 60.0, 3600.0, 86400.0
WEEK, YEAR = 7 * DAY, 365.25 * DAY
MONTH = YEAR / 12
UNITS = {"years": YEAR, "days": DAY, "hours": HOUR, "minutes": MINUTE, "seconds": 1.0}

_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_ORDINALS = ("1st", "2nd", "3rd", "4th", "5th")
_HOURS_OF_WEEK = tuple(f"{day} {hour:02}:00" for day in _WEEKDAYS for hour in range(24))
_DATES = tuple(f"{month} {day}" for month in _MONTHS for day in range(1, 32))
_NTH_WEEKDAYS = tuple(f"{n} {d} of {m}" for m in _MONTHS for n in _ORDINALS for d in _WEEKDAYS)


class Season(NamedTuple):
    """A calendar part, and what the dates must be like for it to say more than the trend does."""

    encoder: Callable[[Doubles], Doubles]
    least_span: float
    step: float  # The dates must be at least as fine as this.
    names: tuple[Category, ...] = ()  # These name the encoder's codes, if it gives categories.
    has_indicators: bool = False
    is_holiday: bool = False  # If so, its categories are single days of the year.


# A pattern is told from the trend once it has repeated. Yearly seasons are offered after one
# round all the same, as many tables are no longer. A holiday must recur to be told from chance.
CALENDAR = {
    season.encoder.__name__: season
    for season in (
        Season(time_encoders.time_of_day, 1.5 * DAY, HOUR),
        Season(time_encoders.hour, 1.5 * DAY, HOUR, tuple(range(24))),
        Season(time_encoders.weekend, 1.5 * WEEK, DAY),
        Season(time_encoders.weekday, 1.5 * WEEK, DAY, _WEEKDAYS, has_indicators=True),
        Season(time_encoders.hour_of_week, 2.5 * WEEK, HOUR, _HOURS_OF_WEEK),
        Season(time_encoders.day_of_month, 5.5 * MONTH, DAY, tuple(range(1, 32))),
        Season(time_encoders.day_of_year, 11.5 * MONTH, MONTH),
        Season(time_encoders.year_sin, 11.5 * MONTH, MONTH),
        Season(time_encoders.year_cos, 11.5 * MONTH, MONTH),
        Season(time_encoders.month, 11.5 * MONTH, MONTH, _MONTHS, has_indicators=True),
        Season(time_encoders.week_of_year, 11.5 * MONTH, WEEK, tuple(range(1, 53))),
        Season(time_encoders.month_and_day, 23.5 * MONTH, DAY, _DATES, is_holiday=True),
        Season(time_encoders.nth_weekday, 23.5 * MONTH, DAY, _NTH_WEEKDAYS, is_holiday=True),
    )
}


@dataclass(frozen=True)
class Part:
    """One of the `CALENDAR`, a duration in one of the `UNITS`, or those units since a `start`."""

    name: str
    start: str = ""  # It is in ISO format, and in the column's time zone.

    @property
    def function(self) -> str:
        """The part's name in formulas."""
        return f"{self.name}_since" if self.start else self.name

    @property
    def names(self) -> tuple[Category, ...]:
        """The part's categories in the calendar's order, or none if it is a number."""
        return CALENDAR[self.name].names if self.name in CALENDAR else ()

    @property
    def is_holiday(self) -> bool:
        """Whether the part's categories are single days of the year."""
        return self.name in CALENDAR and CALENDAR[self.name].is_holiday

    @property
    def needs(self) -> str:
        """What the part's column must hold: "dates" or "durations"."""
        return "dates" if self.start or self.name in CALENDAR else "durations"

    def write(self, column: str) -> str:
        return f"{self.function}({column}{f', {self.start!r}' if self.start else ''})"

    def origin(self, zone: str) -> float:
        """Give the seconds from which the part's units are counted."""
        clock = seconds = time_encoders.array_seconds(np.array([self.start or 0], "M8[s]"))
        # The first guess at the zone's offset may lie across a change of the clocks.
        for _ in range(2 if zone else 0):
            seconds = seconds + clock - time_encoders.wall_clock(seconds, zone)
        return float(seconds[0])

    def of(self, times: Times) -> Doubles | Categories:
        """Read this part off a column."""
        if self not in times.parts:
            times.parts[self] = self._compute(times)
        return times.parts[self]

    @classmethod
    def from_state(cls, state: State) -> Self:
        part = cls(read_text(state, "name"), read_text(state, "start"))
        is_known = part.name in UNITS or (part.name in CALENDAR and not part.start)
        require(is_known, f"a date has no part called {part.function!r}")
        require(np.isfinite(part.origin("")), f"{part.start!r} is no date")
        return part

    def _compute(self, times: Times) -> Doubles | Categories:
        if self.name in UNITS:
            return time_encoders.elapsed(times.seconds, self.origin(times.zone), UNITS[self.name])
        values = CALENDAR[self.name].encoder(times.clock)
        if not self.names:
            return values
        return Categories(np.nan_to_num(values, nan=-1).astype(np.intp), list(self.names))
