"""Write a model as one spreadsheet formula, for row 2 of a table that begins in cell A1.

An undefined value is an error. There is no infinity, so a huge number stands in for one.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby
from typing import ClassVar

from skevo.exports.expression import LARGEST_EXPONENT, Expression, Fate, Hazard, TooLongError, Value
from skevo.exports.language import Match, written
from skevo.exports.predictor import Predictor
from skevo.formulas.formula import Formula
from skevo.formulas.functions import Function
from skevo.formulas.printing import ARITHMETIC, ATOM, POWER

# These are Excel's limits.
_LONGEST, _DEEPEST, _MOST_COLUMNS, _LONGEST_STRING, _DIGITS = 8192, 64, 16384, 255, 15
_SERIAL_OF_1970 = 25569
# The first stands in for infinity. A multiple of it exceeds the second, and overflows by the third.
_HUGE, _LEAST_HUGE, _TO_OVERFLOW = "1E+250", "1E+220", "1E+88"
_INFIX = {name: (mark.strip(), level) for name, (mark, level) in ARITHMETIC.items()}
_INFIX["pow"] = "^", POWER

# Where an infinity may be absorbed, these keep it from becoming an error.
_GUARDS: dict[Hazard, str] = {
    "div": f"IF({{1}}=0,{_HUGE}/SIGN({{0}}),{{0}}/{{1}})",
    "log": f"IF({{0}}=0,-{_HUGE},LN({{0}}))",
    "inverse_root": f"IF({{0}}=0,{_HUGE},{{0}}^{{1}})",
    "inverse_power": f"IF({{0}}=0,{_HUGE},{{0}}^{{1}})",
    "exp": f"IF({{0}}>{LARGEST_EXPONENT},{_HUGE},EXP({{0}}))",
}
# Excel has no 0^0, takes odd roots of negative numbers, and may refuse a power that underflows.
# A power neither underflows nor overflows if its logarithm is within 708 of 0.
_POWER = (
    "IF({0}=0,IF({1}<0,POLE,1-SIGN({1})),IF(AND({0}<0,{1}<>INT({1})),NA(),"
    "IF(ABS({1}*LN(ABS({0})))<708,{0}^{1},IF({1}*LN(ABS({0}))<0,0,SIGN({0})^{1}*POLE))))"
)
_CAPPED_EXP = "EXP(MIN({0},600))"  # This is huge, and leaves room for a factor of 1E+47.
# These would not treat the stand-in as they do an infinity, so its result is given instead.
_OF_HUGE = {
    "sqrt": f"SQRT(SIGN({{0}}))*{_HUGE}",
    "log": f"SQRT(SIGN({{0}}))*{_HUGE}",
    "rlog": _HUGE,
    "sin": "NA()",
    "cos": "NA()",
    "pow": f"SIGN({{0}})^{{1}}*{_HUGE}^SIGN({{1}})",
}


def excel_formula(predictor: Predictor, output: str, of: int) -> str:
    excel = _Excel(predictor.table)
    try:
        text = "=" + excel.write(excel.result(predictor, output, of), excel.names)[0]
    except TooLongError:
        raise _refusal(predictor, output, f"has far more than {_LONGEST:,} characters") from None
    if (length := _length(text)) > _LONGEST:
        raise _refusal(predictor, output, f"has {length:,} characters, of {_LONGEST:,} allowed")
    if (depth := _nesting(text)) > _DEEPEST:
        raise _refusal(predictor, output, f"nests {depth} functions, of {_DEEPEST} allowed")
    return text


class _Excel(Expression):
    title = "Excel"
    infix = _INFIX
    negated = ATOM  # Excel reads -x^2 as (-x)^2.
    spells_floats = False
    longest = 100 * _LONGEST  # Up to this, a refusal can still tell the length.
    clip = "MEDIAN({0},{1},{2})"
    templates: ClassVar = {
        "log": "LN({0})",
        "floor": "INT({0})",
        "pow": "{0}^{1}",
        "step": "IF({0}>0,1,0)",
        "pdiv": "IF({1}=0,1,{0}/{1})",
        "rlog": "IF({0}=0,0,LN(ABS({0})))",
    }

    def template(self, function: Function) -> str:
        return super().template(function).upper().replace(", ", ",")

    def number(self, value: float) -> str:
        if not math.isfinite(value):
            return "NA()" if math.isnan(value) else "-" * (value < 0) + _HUGE
        text = _rounded(value)
        if self.needs_all_digits and (rest := value - float(text)):
            return f"({text}{rest:+.3G})"
        return text

    def string(self, text: str) -> str:
        """Join short literals, and codes for the characters that would break up a paste."""
        pieces = []
        for is_control, run in groupby(text, lambda character: character < " "):
            rest = "".join(run)
            size = 1 if is_control else _LONGEST_STRING // (1 + (_length(rest) > len(rest)))
            for piece in (rest[start : start + size] for start in range(0, len(rest), size)):
                quoted = '"' + piece.replace('"', '""') + '"'
                pieces.append(f"CHAR({ord(piece)})" if is_control else quoted)
        return "&".join(pieces) or '""'

    def guard(self, part: Formula, hazard: Hazard, fate: Fate, values: Sequence[Value]) -> Formula:
        is_absorbed, template = fate != Fate.LOST, ""
        if hazard == "exp" and fate == Fate.CAPPED:
            template = _CAPPED_EXP
        elif hazard == "pow" or (hazard.endswith("root") and _is_odd_root(values[1].bounds.low)):
            template = _POWER.replace("POLE", _HUGE if is_absorbed else "NA()")
        elif hazard in _GUARDS and is_absorbed:
            template = _GUARDS[hazard]
        if part.operator in _OF_HUGE and part.function and values[0].has_pole:
            usual = template or self.template(part.function)
            template = f"IF(ABS({{0}})>{_LEAST_HUGE},{_OF_HUGE[part.operator]},{usual})"
        return written(template, *part.operands) if template else part

    def or_else(self, value: Value, fallback: float) -> Formula:
        checked = f"{{0}}*{_TO_OVERFLOW}/{_TO_OVERFLOW}" if value.has_pole else "{0}"
        return written(f"IFERROR({checked},{{1}})", value.formula, fallback)

    def first_greatest(self, scores: Sequence[Formula], labels: Sequence[Formula]) -> Formula:
        chosen = labels[-1]
        for at in reversed(range(len(scores) - 1)):
            rivals = scores[at + 1 :]
            fields = ",".join(f"{{{3 + index}}}" for index in range(len(rivals)))
            best = f"MAX({fields})" if len(rivals) > 1 else fields
            template = f"IF({{0}}>={best},{{1}},{{2}})"
            chosen = written(template, scores[at], labels[at], chosen, *rivals)
        return chosen

    def cell(self, position: int) -> str:
        cell = _reference(position)
        # A time is a fraction of a day, which is rounded so that a whole hour stays whole.
        is_time = self.table.columns[position].holds_times
        return f"ROUND(86400*{cell},6)" if is_time else f"--{cell}"

    def date(self, position: int) -> dict[str, Formula]:
        cell = _reference(position)
        day = f"INT(ROUND({cell},8))"
        texts = {
            "clock": f"ROUND(86400*({cell}-{_SERIAL_OF_1970}),3)",
            "days": f"({day}-{_SERIAL_OF_1970})",
            "days_into_year": f"({day}-DATE(YEAR({day}),1,1))",
            "weekday": f"WEEKDAY({day},3)",
            "month": f"(MONTH({day})-1)",
            "day_of_month": f"(DAY({day})-1)",
        }
        return {quantity: self.leaf(text) for quantity, text in texts.items()}

    def missing(self, position: int) -> str:
        return f'IF(TRIM({_reference(position)})="",1,0)'

    def filled(self, position: int, value: Formula, fill: float) -> Formula:
        return written('IF(TRIM({0})="",{1},{2})', self.leaf(_reference(position)), fill, value)

    def look_up(self, key: str, values: Mapping[float, float]) -> str:
        literals = {_rounded(each): value for each, value in values.items()}
        return _sum_of(lambda literal: f"{key}={literal}", literals)

    def pick(self, code: str, values: Sequence[float]) -> str:
        return f"INDEX({_array(map(_rounded, values))},1,{code}+2)"

    def look_up_text(self, position: int, match: Match, values: Mapping[str, float]) -> str:
        key = _reference(position)
        if match != Match.AS_IS:
            self._check_spaces(position)
            key, values = f"TRIM({key})", {_trimmed(text): each for text, each in values.items()}
        key = f"LOWER({key})" if match == Match.FOLDED else key
        literals = {self.string(text): value for text, value in values.items()}
        return _sum_of(lambda literal: f"EXACT({key},{literal})", literals)

    def stairs(self, key: str, edges: Sequence[float], values: Sequence[float]) -> str:
        lows, results = (_array(map(_rounded, each)) for each in ([-1e99, *edges], values))
        return f"LOOKUP({key},{lows},{results})"

    def _check_spaces(self, position: int) -> None:
        name, seen = self.table.columns[position].name, dict[str, str]()
        own = (each for each in self.table.features if each.column == name)
        for text in (c for each in own for c in each.categories if isinstance(c, str)):
            twin = seen.setdefault(_trimmed(text).casefold(), text)
            if twin.casefold() != text.casefold():
                raise ValueError(
                    f"Excel cannot tell {twin!r} from {text!r} in the column {name!r}, as they "
                    "differ only in a run of spaces. Respell one and fit again."
                )


def _sum_of(test: Callable[[str], str], values: Mapping[str, float]) -> str:
    """Add the values of the literals that pass a test."""
    # An array holds only numbers, and strings that are in one piece.
    listed = [key for key in values if re.fullmatch(r'("[^"]*")+|[^"(]+', key)]
    singles = [key for key in values if len(listed) < 2 or key not in listed]
    terms = [f"IF({test(key)},{_rounded(values[key])},0)" for key in singles]
    if len(listed) > 1:
        numbers = _array(_rounded(values[key]) for key in listed)
        terms.append(f"SUMPRODUCT(({test(_array(listed))})*{numbers})")
    return terms[0] if len(terms) == 1 else f"({'+'.join(terms)})"


def _array(literals: Iterable[str]) -> str:
    return "{" + ",".join(literals) + "}"


def _reference(position: int) -> str:
    if position >= _MOST_COLUMNS:
        raise ValueError(f"Excel has only {_MOST_COLUMNS:,} columns. Fit on fewer.")
    letters = ""
    while position >= 0:
        letters, position = chr(ord("A") + position % 26) + letters, position // 26 - 1
    return f"{letters}2"


def _rounded(value: float) -> str:
    return f"{value:.{_DIGITS}G}"


def _trimmed(text: str) -> str:
    """Do as Excel's TRIM, which also shortens a run of spaces within a text."""
    return re.sub(" +", " ", text)


def _is_odd_root(exponent: float) -> bool:
    return abs(1 / exponent % 2 - 1) < 1e-9


def _length(text: str) -> int:
    """Count as Excel does, for which a character such as an emoji is two."""
    return len(text.encode("utf-16-le")) // 2


def _nesting(text: str) -> int:
    """Count the functions that stand within each other."""
    depths = [0]
    deepest = 0
    for token in re.findall(r'"[^"]*"|[A-Z]?\(|\)', text):
        if token == ")":
            depths.pop()
        elif token[0] != '"':
            depths.append(depths[-1] + (token != "("))
            deepest = max(deepest, depths[-1])
    return deepest


def _refusal(predictor: Predictor, output: str, excess: str) -> ValueError:
    features = [predictor.table.features[index] for index in predictor.features]
    cures = ["choose a shorter formula with select or max_size"]
    if len(predictor.fallbacks) > 1 and output != "log_odds":
        cures.insert(0, "give each formula a column of its own, with output='log_odds'")
    if effects := [each for each in features if each.is_effect]:
        largest = max(effects, key=lambda each: len(each.categories))
        cures.append(f"do without {largest.text}, which lists {len(largest.categories):,} values")
    if any(column.zone for column in predictor.table.columns):
        cures.append("fit on dates without a time zone")
    return ValueError(
        f"As an Excel formula this model {excess}. You can {'; '.join(cures)}; or use "
        "to_source('sql') or to_source('c')."
    )
