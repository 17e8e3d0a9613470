"""A part is a number or a category that is read off a date or a duration, such as its weekday.

A feature treats a part as it would a column, which gives `weekday(date) == 'Sat'`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from skevo.kernels.arrays import Doubles
from skevo.storage.state import State, read_text, require
from skevo.tables import time_encoders
from skevo.tables.cells import Categories, Category
from skevo.tables.times import Times

MINUTE, HOUR, DAY = 60.0, 3600.0, 86400.0
WEEK, YEAR = 7 * DAY, 365.25 * DAY
UNITS = {"years": YEAR, "days": DAY, "hours": HOUR, "minutes": MINUTE, "seconds": 1.0}

_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_ORDINALS = ("1st", "2nd", "3rd", "4th", "5th")


class CalendarPart(NamedTuple):
    encoder: Callable[[Doubles], Doubles]
    names: tuple[Category, ...] = ()  # These name the encoder's codes, if it gives categories.


CALENDAR = {
    part.encoder.__name__: part
    for part in (
        CalendarPart(time_encoders.time_of_day),
        CalendarPart(time_encoders.hour, tuple(range(24))),
        CalendarPart(time_encoders.weekend),
        CalendarPart(time_encoders.weekday, _WEEKDAYS),
        CalendarPart(
            time_encoders.hour_of_week,
            tuple(f"{day} {hour:02}:00" for day in _WEEKDAYS for hour in range(24)),
        ),
        CalendarPart(time_encoders.day_of_month, tuple(range(1, 32))),
        CalendarPart(time_encoders.day_of_year),
        CalendarPart(time_encoders.year_sin),
        CalendarPart(time_encoders.year_cos),
        CalendarPart(time_encoders.month, _MONTHS),
        CalendarPart(time_encoders.week_of_year, tuple(range(1, 53))),
        CalendarPart(
            time_encoders.month_and_day,
            tuple(f"{month} {day}" for month in _MONTHS for day in range(1, 32)),
        ),
        CalendarPart(
            time_encoders.nth_weekday,
            tuple(f"{n} {day} of {m}" for m in _MONTHS for n in _ORDINALS for day in _WEEKDAYS),
        ),
    )
}


@dataclass(frozen=True)
class Part:
    """One of the `CALENDAR`, a duration in one of the `UNITS`, or those units since a `start`."""

    name: str
    start: str = ""  # It is in ISO format, and in the column's time zone.

    @property
    def function(self) -> str:
        """What formulas call it."""
        return f"{self.name}_since" if self.start else self.name

    @property
    def names(self) -> tuple[Category, ...]:
        """Its categories in the calendar's order, or none if it is a number."""
        return CALENDAR[self.name].names if self.name in CALENDAR else ()

    @property
    def is_holiday(self) -> bool:
        """Whether its categories are single days of the year."""
        return self.name in ("month_and_day", "nth_weekday")

    @property
    def needs(self) -> str:
        """What its column must hold."""
        return "dates" if self.start or self.name in CALENDAR else "durations"

    def write(self, column: str) -> str:
        return f"{self.function}({column}{f', {self.start!r}' if self.start else ''})"

    def origin(self, zone: str) -> float:
        """Give the seconds from which its units are counted."""
        clock = seconds = time_encoders.array_seconds(np.array([self.start or 0], "M8[s]"))
        # The first guess at the zone's offset may lie across a change of the clocks.
        for _ in range(2 if zone else 0):
            seconds = seconds + clock - time_encoders.wall_clock(seconds, zone)
        return float(seconds[0])

    def of(self, times: Times) -> Doubles | Categories:
        """Read it off a column."""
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
