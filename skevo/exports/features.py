"""Write a model's features in any `Language`. A category's value is asked of its own encoder."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np

from skevo.exports.bounds import FINITE, Bounds
from skevo.exports.calendar import Calendar
from skevo.exports.language import Language, Match, written
from skevo.formulas.formula import Formula, number, total
from skevo.tables.cells import Category
from skevo.tables.encoders import aliases
from skevo.tables.features import Feature

# This stands for any category that training did not see.
_UNSEEN = "\0unseen"
# Up to so many of a calendar's codes are compared one by one, which is easier to read.
_FEW_CODES = 12


def variables_of(steps: Iterable[Formula]) -> list[int]:
    return sorted({index for step in steps for index in step.variables})


def write_features(
    language: Language, inputs: Sequence[int], chosen: Iterable[int]
) -> dict[int, tuple[Formula, Bounds]]:
    """Give each chosen input, which is one of the table's features, as a formula and a range."""
    table, calendar = language.table, cache(lambda position: Calendar(language, position))

    def write(feature: Feature) -> tuple[Formula, Bounds]:
        position = table.positions[feature.column]
        column = table.columns[position]
        if column.holds == "categories":
            return _of_text(language, position, feature)
        if feature.marks_gaps:
            return language.leaf(language.missing(position)), Bounds(0, 1)
        if feature.is_effect and not any(feature.arguments[0].values()):
            return number(0), Bounds(0, 0)  # Its part of a date must not be computed in vain.
        if column.holds_times:
            return _of_number(language, position, feature, calendar(position).part(feature.part))
        return _of_number(language, position, feature, language.leaf(language.cell(position)))

    return {at: write(table.features[inputs[at]]) for at in chosen}


def _of_number(
    language: Language, position: int, feature: Feature, value: Formula
) -> tuple[Formula, Bounds]:
    if feature.needs_numbers:
        *ends, fill = feature.arguments
        filled = language.filled(position, value, fill)
        return (written(language.clip, filled, *ends), Bounds(*ends)) if ends else (filled, FINITE)
    if feature.part and feature.part.names:
        gap, values = -1.0, _encoded(feature, dict(enumerate([None, *feature.part.names], -1)))
    else:
        spelled = set().union(*map(aliases, feature.categories))
        cells = {float(each): each for each in spelled if isinstance(each, int | float)}
        gap, values = 0.0 if -1 in cells else -1.0, _encoded(feature, cells, float)
    if not (listed := {key: value for key, value in values.items() if value}):
        return number(0), Bounds(0, 0)
    key = language.text_of(language.filled(position, value, gap))
    is_long = len(listed) > _FEW_CODES
    text = language.pick(key, list(values.values())) if is_long else language.look_up(key, listed)
    return language.leaf(text), Bounds.of([0, *listed.values()])


def _of_text(language: Language, position: int, feature: Feature) -> tuple[Formula, Bounds]:
    """Add what the cell's spelling is worth to the value of an unseen category."""
    unseen = _encoded(feature, {"": _UNSEEN})[""]
    terms, reached = [number(unseen)] * bool(unseen), [unseen]
    for match, cells in _spellings(feature, language.spells_floats).items():
        values = {key: value for key, value in _encoded(feature, cells).items() if value != unseen}
        if values:
            gains = {language.checked(key): value - unseen for key, value in values.items()}
            terms.append(language.leaf(language.look_up_text(position, match, gains)))
            reached += values.values()
    return total(terms), Bounds.of(reached)


def _spellings(feature: Feature, spells_floats: bool) -> dict[Match, dict[str, Any]]:
    """Give the texts that a feature tells apart, each with the cell that it spells.

    Languages agree on the case of A to Z only, so other text is listed in each usual case.
    """
    categories = [category for category in feature.categories if category is not None]
    if feature.kind == "equals":
        return {Match.AS_IS: {str(each): each for each in categories}}
    cells: dict[str, Any] = {"": None}
    # Text comes last, so that "3" is that text if the number 3 is a category too.
    for category in sorted(categories, key=lambda each: isinstance(each, str)):
        cells |= dict.fromkeys(_texts(category, spells_floats), category)
    n_alike = Counter(text.casefold() for text in cells)
    folded, exact = dict[str, Any](), dict[str, Any]()
    for text, cell in cells.items():
        if text.isascii() and n_alike[text.casefold()] == 1:
            folded[text.lower()] = cell
        else:
            cases = () if text.isascii() else (str.lower, str.upper, str.capitalize, str.title)
            exact |= {case(text): case(text) for case in cases if case(text) not in cells}
            exact[text] = cell
    return {Match.FOLDED: folded, Match.TRIMMED: exact}


def _texts(category: Category, spells_floats: bool) -> list[str]:
    if not isinstance(category, int):
        return [str(category)]
    return [str(category), f"{category:d}", *[f"{category:d}.0"] * spells_floats]


def _encoded(feature: Feature, cells: dict[Any, Any], dtype: type = object) -> dict[Any, float]:
    values = feature.encoder(np.array(list(cells.values()), dtype), *feature.arguments)
    return dict(zip(cells, values.astype(float).tolist(), strict=True))
