"""Fill in a table's effects from its training rows, and drop the seasons that show none."""

from dataclasses import replace

import numpy as np

from skevo.tables.cells import Categories, Parsed
from skevo.tables.effects import Estimate, estimate_effects
from skevo.tables.rows import TrainingRows
from skevo.tables.table import Table

# A season's effect must explain this much deviance, which is AIC's price for one number.
_LEAST_GAIN = 2.0


def with_effects(
    table: Table, rows: TrainingRows, columns: dict[str, Parsed]
) -> tuple[Table, TrainingRows]:
    """Put each effect's numbers in the table, and its cross-fitted values in the rows."""
    grouped, features = _groupings(table, columns), list(table.features)
    for index, estimate in _estimate(table, rows, grouped).items():
        categories, codes = [None, *grouped[index].values], grouped[index].codes + 1
        seen = np.unique(codes).tolist()
        by_category = {categories[code]: float(estimate.by_code[code]) for code in seen}
        features[index] = replace(features[index], arguments=(by_category,))
        rows.X[index], rows.effects[index] = estimate.cross_fitted, estimate.by_code[codes]
    return replace(table, features=features), rows


def without_idle_seasons(
    table: Table, rows: TrainingRows, columns: dict[str, Parsed]
) -> tuple[Table, TrainingRows]:
    """Drop the effects of calendar parts that predict nothing.

    A search would scale such noise up and fit it, which does harm on later dates.
    """
    grouped = _groupings(table, columns)
    seasons = [index for index in grouped if table.features[index].part]
    if not seasons:
        return table, rows
    estimates = _estimate(table, rows, grouped)
    idle = {index for index in seasons if estimates[index].gain < _LEAST_GAIN}
    kept = [index for index in range(len(table.features)) if index not in idle]
    features = [table.features[index] for index in kept]
    return replace(table, features=features), replace(rows, X=rows.X[kept])


def _groupings(table: Table, columns: dict[str, Parsed]) -> dict[int, Categories]:
    """Give the categories of each effect, by the feature's index."""
    return {
        index: column
        for index, feature in enumerate(table.features)
        if feature.kind == "effect"
        and isinstance(column := feature.source(columns[feature.column]), Categories)
    }


def _estimate(
    table: Table, rows: TrainingRows, grouped: dict[int, Categories]
) -> dict[int, Estimate]:
    if not grouped:
        return {}
    names = {table.features[index].column for index in grouped}
    # A date's effects are estimated beside its trend, which they would otherwise take for a season.
    covariates = [
        index
        for index, feature in enumerate(table.features)
        if feature.column not in names or (feature.part and feature.part.start)
    ]
    estimates = estimate_effects(rows, covariates, [each.codes + 1 for each in grouped.values()])
    return dict(zip(grouped, estimates, strict=True))
