"""The parts of a date as arithmetic, for languages that cannot run `tables.dates.time_encoders`."""

import datetime
from bisect import bisect_left
from functools import cache

from skevo.exports.language import FLOOR, MOD, Language
from skevo.formulas.formula import Formula, call, number
from skevo.formulas.parsing import Parser
from skevo.tables.dates.parts import DAY, UNITS, Part
from skevo.tables.dates.time_encoders import time_zone

# A zone's changes of the clocks are listed from 1900 to 2100, which are these days since 1970.
_LISTED_DAYS = range(-25567, 47848)
# `instant` and `clock` are seconds since 1970, in UTC and on the wall clock. The year is taken
# to begin in March, which puts a leap day last; 1 March of the year 0 was a Wednesday, 719,468
# days before 1970. Few quantities are read twice, as SQL and Excel must then repeat their text.
_QUANTITIES = {
    "days": "floor(clock/86400)",
    "second": "clock - 86400*days",
    "centuries": "4*(days + 719468) + 3",  # A century has 146,097 quarter days.
    "years": "4*floor(mod(centuries, 146097)/4) + 3",  # A year has 1,461.
    "months": "5*floor(mod(years, 1461)/4) + 2",  # From March, a month has 153 fifths of a day.
    "year": "100*floor(centuries/146097) + floor(years/1461) + floor(months/1530)",
    "new_year": "floor(365.25*(year - 1)) + floor(-0.75*floor((year - 1)/100)) - 719162",
    "days_into_year": "days - new_year",
    "time_of_day": "second/3600",
    "hour": "floor(second/3600)",
    "weekday": "mod(days + 719470, 7)",
    "weekend": "floor(weekday/5)",
    "hour_of_week": "24*weekday + hour",
    "day_of_month": "floor(mod(months, 153)/5)",
    "day_of_year": "days_into_year + 1",
    "week_of_year": "min(floor(days_into_year/7), 51)",
    "month": "mod(floor(months/153) + 2, 12)",
    "month_and_day": "31*month + day_of_month",
    "nth_weekday": "35*month + 7*floor(day_of_month/7) + weekday",
    "year_sin": "sin(2*pi*clock/31556952)",
    "year_cos": "cos(2*pi*clock/31556952)",
}
_NAMES = ("instant", "clock", *_QUANTITIES)


class Calendar:
    """Writes the parts of one column of dates or durations, and each quantity at most once."""

    def __init__(self, language: Language, position: int) -> None:
        self._language, self._column = language, language.table.columns[position]
        if self._column.holds == "dates":
            self._given = language.date(position)
        else:
            self._given = {"instant": language.leaf(language.cell(position))}
        self._steps: dict[str, Formula] = {}

    def part(self, part: Part | None) -> Formula:
        """Give a number, or the code of a category."""
        if part and part.name not in UNITS:
            return self._quantity(part.name)
        seconds = self._quantity("instant")
        if part and (origin := part.origin(self._column.zone)):
            seconds = call("sub" if origin > 0 else "add", seconds, abs(origin))
        return call("div", seconds, UNITS[part.name]) if part else seconds

    def _quantity(self, name: str) -> Formula:
        if name not in self._steps:
            formula = self._given.get(name) or self._derived(name)
            if formula.operands:
                formula = self._language.reusable_leaf(formula)
            self._steps[name] = formula
        return self._steps[name]

    def _derived(self, name: str) -> Formula:
        if name in _QUANTITIES:
            formula = _definition(name)
            return formula.substitute({at: self._quantity(_NAMES[at]) for at in formula.variables})
        other = self._quantity("clock" if name == "instant" else "instant")
        edges, offsets = clock_changes(self._column.zone)
        if name == "instant":  # An hour that the clocks show twice is taken as the first.
            edges = [edge + max(offsets[at : at + 2]) for at, edge in enumerate(edges)]
        language, offset = self._language, number(offsets[0])
        if edges:
            offset = language.leaf(language.stairs(language.text_of(other), edges, offsets))
        elif not offsets[0]:
            return other
        return call("sub" if name == "instant" else "add", other, offset)


@cache
def _definition(name: str) -> Formula:
    return Parser(_NAMES, [FLOOR, MOD]).parse(_QUANTITIES[name])


@cache
def clock_changes(zone: str) -> tuple[list[float], list[float]]:
    """List the instants at which a zone's offset changes, and the offsets around them."""
    if not zone:
        return [], [0.0]
    rules, epoch = time_zone(zone), datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)

    def offset(instant: float) -> float:
        span = (epoch + datetime.timedelta(0, instant)).astimezone(rules).utcoffset()
        return span.total_seconds() if span else 0.0

    edges, offsets = [], [offset(DAY * _LISTED_DAYS[0])]
    for day in _LISTED_DAYS[1:]:
        if (after := offset(DAY * day)) != offsets[-1]:
            seconds = range(int(DAY) * (day - 1), int(DAY) * day)
            first = bisect_left(seconds, True, key=lambda at: offset(at) != offsets[-1])
            edges.append(float(seconds.start + first))
            offsets.append(after)
    return edges, offsets
