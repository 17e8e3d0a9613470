"""What a fit minimises. To add a loss, add a row to `LOSSES`; all estimators then take its name."""

from skevo.losses.loss import Loss
from skevo.tables.statistics import mean_and_spread, median_and_spread

LOSSES = {
    "squared_error": Loss("residual**2", degree=2, centre_and_spread=mean_and_spread),
    "absolute_error": Loss(
        "abs(residual)",
        degree=1,
        centre_and_spread=median_and_spread,
        # It levels off past three spreads, or a few wild rows would dwarf every gain on the rest.
        search_text="min(abs(residual), 3) + (3 - 9/max(abs(residual), 3))",
    ),
}

__all__ = ["LOSSES", "Loss"]
