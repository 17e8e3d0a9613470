"""The functions that turn dates and durations into seconds, and seconds into calendar parts.

`to_python` copies their source, so they need only NumPy, the standard library and the other
encoders. A date is its seconds since 1970 in UTC, and a `clock` is the same count as read on a wall
clock in the column's time zone. NaN is a gap in both.
"""

import datetime
import zoneinfo
from typing import Any

import numpy as np

from skevo.tables.encoders import is_gap


def read_seconds(column: "Any", expected: str, what: str) -> np.ndarray:
    """Read any library's column as seconds, if `kind_of_time` is as `expected` in every cell."""
    dtype: Any = getattr(column, "dtype", getattr(column, "type", None))
    if hasattr(dtype, "value_type"):  # NumPy loses a dictionary's gaps.
        return read_seconds(column.cast(dtype.value_type), expected, what)
    # Each library hands NumPy its dates in UTC, and keeps the zone in its own type.
    has_zone = getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None)
    cells = np.asarray(column, getattr(dtype, "base", None) if has_zone else None)
    if cells.dtype.kind in "mM":
        known = cells[~np.isnat(cells)][:1]
        kinds = {"dates with a time zone" if has_zone else kind_of_time(cell) for cell in known}
    else:
        kinds = {kind_of_time(cell) for cell in cells if not is_gap(cell)}
    if others := kinds - {expected}:
        raise ValueError(
            f"{what} holds {min(others)} where {expected} are expected. Convert it with "
            "pandas.to_datetime or to_timedelta, and set or remove a zone with .dt.tz_localize."
        )
    if cells.dtype.kind in "mM":
        return array_seconds(cells)
    return np.array([np.nan if is_gap(cell) else cell_seconds(cell) for cell in cells], float)


def kind_of_time(cell: object) -> str:
    """Say what a cell holds. A time of day is a duration since midnight."""
    if isinstance(cell, datetime.timedelta | np.timedelta64 | datetime.time):
        return "durations"
    if isinstance(cell, datetime.date | np.datetime64) or hasattr(cell, "start_time"):
        return f"dates {'with' if getattr(cell, 'tzinfo', None) else 'without'} a time zone"
    return "text" if isinstance(cell, str) else "other values"


def array_seconds(cells: np.ndarray) -> np.ndarray:
    """Convert NumPy's dates or durations. A time gives the same bits in every resolution."""
    unit = np.datetime_data(cells.dtype)[0]
    per_second = {"ms": 10**3, "us": 10**6, "ns": 10**9}.get(unit, 1)
    ticks = cells.astype(f"{cells.dtype.kind}8[{unit if per_second > 1 else 's'}]").view(np.int64)
    whole, rest = np.divmod(ticks, per_second)
    return np.where(np.isnat(cells), np.nan, whole + rest / per_second)


def cell_seconds(cell: object) -> float:
    """Convert one date or duration. A period of pandas stands for its start."""
    cell = getattr(cell, "start_time", cell)
    cell = getattr(cell, "asm8", cell)  # This keeps the nanoseconds of pandas' own types.
    if isinstance(cell, datetime.time):
        cell = datetime.datetime.combine(datetime.date(1970, 1, 1), cell, None)
    if isinstance(cell, datetime.datetime):
        cell = cell - datetime.datetime(1970, 1, 1, tzinfo=cell.tzinfo and datetime.UTC)
    elif isinstance(cell, datetime.date):
        cell = cell - datetime.date(1970, 1, 1)
    if isinstance(cell, datetime.timedelta):
        return 86400 * cell.days + cell.seconds + cell.microseconds / 1e6
    return float(array_seconds(np.array([cell]))[0])


def time_zone(name: str) -> datetime.tzinfo:
    """Look up a name such as 'Europe/Oslo', or an offset such as '+0530'."""
    if name.startswith(("+", "-")):
        return datetime.datetime.strptime(name, "%z").tzinfo or datetime.UTC
    return zoneinfo.ZoneInfo(name)


def wall_clock(seconds: np.ndarray, zone: str) -> np.ndarray:
    """Move dates from UTC into a time zone."""
    rules, epoch = time_zone(zone), datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)

    def offsets(instants: np.ndarray) -> np.ndarray:
        # Python's dates end with the years 1 and 9999.
        spans = (datetime.timedelta(0, each) for each in instants.clip(-6.2e10, 2.53e11).tolist())
        return np.array([cell_seconds((epoch + s).astimezone(rules).utcoffset()) for s in spans])

    # Rows are looked up one by one only on the days on which the clocks change.
    days, places = np.unique(np.nan_to_num(np.floor(seconds / 86400)), return_inverse=True)
    at_start, at_end = offsets(86400 * days), offsets(86400 * (days + 1))
    offset, changes = at_start[places], (at_start != at_end)[places]
    offset[changes] = offsets(np.nan_to_num(np.floor(seconds[changes])))
    return seconds + offset


def elapsed(seconds: np.ndarray, start: float, unit: float) -> np.ndarray:
    """Count the units, of so many seconds each, since a start."""
    return (seconds - start) / unit


def named(codes: np.ndarray, names: tuple[object, ...]) -> np.ndarray:
    """Give the name of each code from 0, and None for a gap."""
    return np.array([*names, None], object)[np.nan_to_num(codes, nan=-1).astype(int)]


def days_into(clock: np.ndarray, period: str) -> np.ndarray:
    """Count the whole days since the month ('M') or the year ('Y') began."""
    days = np.floor(clock / 86400).astype("M8[D]")
    return (days - days.astype(f"M8[{period}]")) / np.timedelta64(1, "D")


def time_of_day(clock: np.ndarray) -> np.ndarray:
    """Give the hours since midnight, with their fraction."""
    return (clock - 86400 * np.floor(clock / 86400)) / 3600


def hour(clock: np.ndarray) -> np.ndarray:
    """Count from 0 at midnight."""
    return np.floor(time_of_day(clock))


def weekday(clock: np.ndarray) -> np.ndarray:
    """Count from 0 on Monday. The year 1970 began on a Thursday."""
    days = np.floor(clock / 86400) + 3
    return days - 7 * np.floor(days / 7)


def weekend(clock: np.ndarray) -> np.ndarray:
    """Give 1 on Saturday and Sunday, and otherwise 0."""
    return np.floor(weekday(clock) / 5)


def hour_of_week(clock: np.ndarray) -> np.ndarray:
    """Count from 0 in Monday's first hour."""
    return 24 * weekday(clock) + hour(clock)


def day_of_month(clock: np.ndarray) -> np.ndarray:
    """Count from 0 on the first."""
    return days_into(clock, "M")


def day_of_year(clock: np.ndarray) -> np.ndarray:
    """Count from 1 on 1 January."""
    return days_into(clock, "Y") + 1


def week_of_year(clock: np.ndarray) -> np.ndarray:
    """Count from 0 in the year's first seven days. The last week takes the days left over."""
    return np.minimum(np.floor(days_into(clock, "Y") / 7), 51)


def month(clock: np.ndarray) -> np.ndarray:
    """Count from 0 in January."""
    months = np.floor(clock / 86400).astype("M8[D]").astype("M8[M]")
    return (months - months.astype("M8[Y]")) / np.timedelta64(1, "M")


def month_and_day(clock: np.ndarray) -> np.ndarray:
    """Number the days as if each month had 31, so that a leap year moves none."""
    return 31 * month(clock) + day_of_month(clock)


def nth_weekday(clock: np.ndarray) -> np.ndarray:
    """Number days such as the fourth Thursday of November, with 35 to a month."""
    return 35 * month(clock) + 7 * np.floor(day_of_month(clock) / 7) + weekday(clock)


def year_angle(clock: np.ndarray) -> np.ndarray:
    """Turn once in the calendar's mean year of 365.2425 days, from 0 at the new year."""
    return 2 * np.pi * clock / (365.2425 * 86400)


def year_sin(clock: np.ndarray) -> np.ndarray:
    """Give a yearly wave that peaks at the start of April."""
    return np.sin(year_angle(clock))


def year_cos(clock: np.ndarray) -> np.ndarray:
    """Give a yearly wave that peaks at the new year."""
    return np.cos(year_angle(clock))
