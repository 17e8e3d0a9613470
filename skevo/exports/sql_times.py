"""Read dates and durations in SQL.

SQLite, DuckDB and PostgreSQL share no function of times, but they all cast one to the same text.
"""

from skevo.exports.language import FLOOR, MOD, Language
from skevo.formulas.formula import Formula, call
from skevo.formulas.parsing import Parser

_FIELDS = ("year_and_month", "month", "day", "hour", "minute", "second")
# In a year that begins in March, 2024.02 is still 2023, and the months' lengths follow a rule.
_YEAR = "(year_and_month - 0.025)"
# The deepest term comes first, where SQLite's parser has the most room for it.
_DAYS = (
    f"floor(floor({_YEAR}/100)*-0.75) + floor(floor{_YEAR}*365.25)"
    " + floor(mod(month + 9, 12)*30.6 + 0.5) + day - 719469"
)
_DIGITS = "0123456789."
# DuckDB turns a long duration of pandas into months and years of these lengths.
_DAYS_IN = {"days": 1, "months": 30, "years": 360}


def date_quantities(sql: Language, name: str, zone: str) -> dict[str, Formula]:
    """Read text such as '2024-03-09', '2024-03-09 12:00:00.5' or '2024-03-09T12:00:00+01:00'."""
    text = sql.reusable_text(f"CAST({name} AS TEXT)")
    seconds = f"substr({text}, 18)"
    suffix = f"ltrim({seconds}, '{_DIGITS}')"
    if zone:
        seconds = f"replace({seconds}, {suffix}, '')"
    fields = [
        f"replace(substr({text}, 1, 7), '-', '.')",
        *(f"substr({text}, {start}, 2)" for start in (6, 9)),
        *(f"'0' || substr({text}, {start}, 2)" for start in (12, 15)),
        f"'0' || {seconds}",
    ]
    leaves = [sql.leaf(f"CAST({field} AS FLOAT8)") for field in fields]
    parser = Parser(_FIELDS, [FLOOR, MOD])

    def read(formula: str) -> Formula:
        return parser.parse(formula).substitute(leaves)

    second = "3600*hour + 60*minute + second"
    clock = read(f"({_DAYS})*86400 + ({second})")
    if zone:
        offset = _sexagesimal(sql, f"substr(replace({suffix}, ':', '') || '0000', 1, 7)")
        return {"instant": call("sub", clock, sql.leaf(offset))}
    given = {"days": _DAYS, "second": second, "month": "month - 1", "day_of_month": "day - 1"}
    return {"clock": clock, "year": read("floor(year_and_month)")} | {
        quantity: read(formula) for quantity, formula in given.items()
    }


def duration_seconds(sql: Language, name: str) -> str:
    """Read a number of seconds, or text such as '-1 days +23:00:00.5', '2 months' or '72:00:00'."""
    text = sql.reusable_text(f"CAST({name} AS TEXT)")
    head = sql.reusable_text(f"rtrim({text}, '+-:{_DIGITS}')")
    terms = [_sexagesimal(sql, _or_zero(f"replace(replace({text}, {head}, ''), ':', '')"))]
    for unit, n_days in _DAYS_IN.items():  # Each unit, and then its count, is cut off the end.
        counted = sql.reusable_text(f"rtrim({head}, ' {unit}')")
        head = sql.reusable_text(f"rtrim({counted}, '+-{_DIGITS}')")
        count = _or_zero(f"replace({counted}, {head}, '')")
        terms.append(f"CAST({count} AS FLOAT8)*{86400 * n_days}")
    is_no_number = f"ltrim({text}, '+-{_DIGITS}eNa') <> ''"
    number = f"NULLIF(CAST({text} AS FLOAT8), 'NaN')"
    return f"CASE WHEN {is_no_number} THEN {' + '.join(terms)} ELSE {number} END"


def _or_zero(text: str) -> str:
    return f"COALESCE(NULLIF({text}, ''), '0')"


def _sexagesimal(sql: Language, text: str) -> str:
    """Give the seconds in text such as '-013000.5', which is hours, minutes and seconds."""
    digits = sql.reusable_text(f"CAST({text} AS FLOAT8)")
    return f"({digits} - 40*trunc({digits}/100) - 2400*trunc({digits}/10000))"
