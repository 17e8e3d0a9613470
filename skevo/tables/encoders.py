"""The functions that turn a column's cells into a feature's numbers.

They need only NumPy and each other, because `to_python` copies their source into its export.
Each takes a 1-D array, and treats a row alike whatever the other rows hold.
"""

import numpy as np


def is_gap(cell: object) -> bool:
    """Tell whether a cell is None, NaN, pandas' NA or NaT, or blank text."""
    if isinstance(cell, str):
        return not cell.strip()
    return type(cell).__name__ in ("NoneType", "NAType", "NaTType") or bool(cell != cell)


def missing(cells: np.ndarray) -> np.ndarray:
    """Mark the gaps."""
    if cells.dtype.kind in "biuf":
        return np.isnan(cells)
    return np.array([is_gap(cell) for cell in cells], bool)


def fill_gaps(cells: np.ndarray, fill: float) -> np.ndarray:
    """Give the numbers, with `fill` for each gap."""
    gaps = missing(cells)
    return np.asarray(np.where(gaps, np.float64(fill), cells) if gaps.any() else cells, float)


def clip(cells: np.ndarray, low: float, high: float, fill: float) -> np.ndarray:
    """Give the numbers, with those outside a range moved to its ends."""
    return np.clip(fill_gaps(cells, fill), low, high)


def aliases(category: object) -> set[object]:
    """List what else a category may be read as: text in another case, or the number it spells."""
    text = str(category).casefold()
    spelled = {"true": "1", "false": "0"}.get(text, text)
    try:
        return {text, int(spelled) if spelled.lstrip("+-").isdecimal() else float(spelled)}
    except ValueError:
        return {text}


def effect(cells: np.ndarray, effects: dict[object, float]) -> np.ndarray:
    """Look each cell up among the categories, where None is a gap. A new category gives 0."""
    by_alias: dict[object, list[float]] = {}
    for category, value in effects.items():
        for alias in () if category is None else aliases(category):
            by_alias.setdefault(alias, []).append(value)

    def look_up(cell: object) -> float:
        if is_gap(cell):
            return effects.get(None, 0.0)
        if not isinstance(cell, int | float | np.number | np.bool_):
            cell = str(cell).strip()
        matches = by_alias.get(cell.casefold() if isinstance(cell, str) else cell, [])
        return effects.get(cell, matches[0] if len(matches) == 1 else 0.0)

    items = cells.tolist()
    known = {cell: look_up(cell) for cell in set(items)}
    return np.array([known[cell] for cell in items], float)


def indicator(cells: np.ndarray, category: object, *rivals: object) -> np.ndarray:
    """Mark one category. The rivals are other categories that share an alias with it."""
    if cells.dtype.kind == "f" and isinstance(category, float):
        return cells == category
    return effect(cells, {category: 1.0} | dict.fromkeys(rivals, 0.0)) > 0


def rank(cells: np.ndarray, order: tuple[object, ...], fill: float) -> np.ndarray:
    """Give each category's place in the order, from 1, and `fill` for a gap or a new one."""
    places = effect(cells, {category: place for place, category in enumerate(order, 1)})
    return np.where(places > 0, places, fill)


def equals(cells: np.ndarray, text: str) -> np.ndarray:
    """Mark the cells that are spelled exactly so, as models of format 1 match categories."""
    return np.array([str(c) == text and (isinstance(c, str) or not is_gap(c)) for c in cells])
