"""Read a column of dates or durations as seconds, whatever its type, zone and resolution."""

import datetime
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from skevo.kernels.arrays import Doubles
from skevo.tables.dates.time_encoders import kind_of_time, read_seconds, time_zone, wall_clock

TIME_TYPES = (
    *(datetime.date, datetime.time, datetime.timedelta),
    *(np.datetime64, np.timedelta64, pd.Period),
)


@dataclass(frozen=True, eq=False)
class Times:
    """A column of durations in seconds, or of dates in seconds since 1970. NaN is a gap."""

    seconds: Doubles
    holds: str  # This is "dates" or "durations".
    zone: str  # It is empty unless the dates have a time zone.
    # Several features share each part of a date, which is therefore kept once it is computed.
    parts: dict[Any, Any] = field(default_factory=dict)

    @cached_property
    def clock(self) -> Doubles:
        """The dates as a wall clock in their zone shows them."""
        return wall_clock(self.seconds, self.zone) if self.zone else self.seconds


def times_as_found(cells: Any, what: str) -> Times:
    """Read a training column as dates in their own zone, or as durations, whichever it holds."""
    column = pd.Series(_compact(cells)[0])
    # A typed column's first cell speaks for all.
    known = column.dropna()[: None if column.dtype == object else 1]
    known = [cell for cell in known if isinstance(cell, TIME_TYPES)]
    if known and kind_of_time(known[0]) == "durations":
        return as_times(cells, what, "durations", "")
    zones = {_zone_name(zone, what) for cell in known if (zone := getattr(cell, "tzinfo", None))}
    if len(zones) > 1:
        raise ValueError(
            f"{what} holds dates in several time zones, so its calendar is ambiguous. Choose one, "
            "with pandas.to_datetime(column, utc=True).dt.tz_convert(zone)."
        )
    return as_times(cells, what, "dates", zones.pop() if zones else "")


def as_times(cells: Any, what: str, holds: str, zone: str) -> Times:
    """Read a column as it was in training. Dates in any other zone will do, but not in none."""
    column, rows = _compact(cells)
    seconds = read_seconds(column, expected_cells(holds, zone), what)
    return Times(np.append(seconds, np.nan)[rows], holds, zone)


def expected_cells(holds: str, zone: str) -> str:
    """Say, in the words of `kind_of_time`, what the cells of such a column must be."""
    return f"dates {'with' if zone else 'without'} a time zone" if holds == "dates" else holds


def is_zone(name: str) -> bool:
    """Tell whether this machine knows a time zone of that name."""
    try:
        time_zone(name)
    except (KeyError, ValueError, OSError):
        return False
    return True


def _compact(cells: Any) -> tuple[Any, Any]:
    """Give the cells in the form that is quickest to read, and each row's place there."""
    rows: Any = slice(len(cells))
    if isinstance(cells, np.ndarray) and cells.dtype != object:
        return cells, rows
    if isinstance(cells, pd.Categorical):
        cells, rows = cells.categories, cells.codes
    elif cells.dtype == object and pd.api.types.infer_dtype(cells) in ("date", "time", "period"):
        rows, cells = pd.factorize(cells)
    column = pd.Series(cells).infer_objects()
    return column.dt.start_time if isinstance(column.dtype, pd.PeriodDtype) else column, rows


def _zone_name(zone: datetime.tzinfo, what: str) -> str:
    """Name a zone of any library so that the standard library finds it again."""
    if zone.utcoffset(None) is not None:
        return datetime.time(tzinfo=zone).strftime("%z")
    name = re.sub(r"^tzfile\('(.*zoneinfo/)?|'\)$", "", str(zone))  # dateutil shows a path.
    if not is_zone(name):
        raise ValueError(
            f"{what} is in the time zone {zone}, which has no standard name. Convert it, as with "
            ".dt.tz_convert('Europe/Oslo')."
        )
    return name
