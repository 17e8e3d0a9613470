"""Fill in a table's effects from its training rows, and review its seasons by them."""

from dataclasses import replace

import numpy as np

from skevo.tables.cells import Categories, Parsed
from skevo.tables.effects import Estimate, estimate_effects
from skevo.tables.features import Feature, encode_rows
from skevo.tables.rows import TrainingRows
from skevo.tables.table import Table

# An effect must explain this much deviance, which is AIC's price for one number.
_LEAST_GAIN = 2.0
# Each way of naming a day gives at most so many indicators, which is a rule of thumb.
_MOST_HOLIDAYS = 8


def with_effects(
    table: Table, rows: TrainingRows, columns: dict[str, Parsed]
) -> tuple[Table, TrainingRows]:
    """Put each effect's numbers in the table, and its cross-fitted values in the rows.

    An effect that predicts nothing is 0. Otherwise its values would differ mostly by which rows
    were left out, and a search would scale that up and read the target from it.
    """
    grouped, features = _groupings(table, columns), list(table.features)
    for index, estimate in _estimate(table, rows, grouped).items():
        categories, codes = [None, *grouped[index].values], grouped[index].codes + 1
        seen, is_kept = np.unique(codes).tolist(), estimate.gain >= _LEAST_GAIN
        by_code, crossed = (np.where(is_kept, each, 0.0) for each in estimate[:2])
        by_category = {categories[code]: float(by_code[code]) for code in seen}
        features[index] = replace(features[index], arguments=(by_category,))
        rows.X[index], rows.effects[index] = crossed, by_code[codes]
    return replace(table, features=features), rows


def review_seasons(
    table: Table, rows: TrainingRows, columns: dict[str, Parsed]
) -> tuple[Table, TrainingRows]:
    """Drop the calendar's effects that predict nothing, and give each holiday an indicator.

    A search would scale up the noise of an idle effect and fit it, which harms later dates. A
    holiday has too few rows for cross-fitting, which shrinks it far more than `predict` does.
    """
    grouped = _groupings(table, columns)
    if not any(table.features[index].part for index in grouped):
        return table, rows
    estimates, features = _estimate(table, rows, grouped), []
    for index, feature in enumerate(table.features):
        is_season = feature.part and index in estimates
        features += _reviewed(feature, estimates[index]) if is_season else [feature]
    X = encode_rows(features, columns, len(rows.y))
    return replace(table, features=features), replace(rows, X=X)


def _reviewed(effect: Feature, estimate: Estimate) -> list[Feature]:
    assert effect.part
    kept = [effect] if estimate.gain >= _LEAST_GAIN else []
    if effect.part.is_holiday:
        # The code 0 is a gap's.
        codes = np.sort(estimate.exceptions[estimate.exceptions > 0][:_MOST_HOLIDAYS])
        days = [effect.part.names[code - 1] for code in codes]
        kept += [replace(effect, kind="indicator", arguments=(day,)) for day in days]
    return kept


def _groupings(table: Table, columns: dict[str, Parsed]) -> dict[int, Categories]:
    """Give the categories of each effect, by the feature's index."""
    return {
        index: column
        for index, feature in enumerate(table.features)
        if feature.is_effect
        and isinstance(column := feature.source(columns[feature.column]), Categories)
    }


def _estimate(
    table: Table, rows: TrainingRows, grouped: dict[int, Categories]
) -> dict[int, Estimate]:
    if not grouped:
        return {}
    names = {table.features[index].column for index in grouped}
    # A date's effects are estimated beside its trend and holidays, which are no part of a season.
    covariates = [
        index
        for index, feature in enumerate(table.features)
        if feature.column not in names or _is_trend_or_holiday(feature)
    ]
    estimates = estimate_effects(rows, covariates, [each.codes + 1 for each in grouped.values()])
    return dict(zip(grouped, estimates, strict=True))


def _is_trend_or_holiday(feature: Feature) -> bool:
    part = feature.part
    return bool(part and (part.start or (part.is_holiday and feature.is_indicator)))
