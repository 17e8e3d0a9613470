"""The strategy for tables of a skewed target, whose effects multiply: the exponential of a sum."""

from skevo.losses import LOSSES, Loss
from skevo.symbolic.settings import TreeSettings
from skevo.symbolic.strategies.table import TableStrategy
from skevo.tables.rows import TrainingRows
from skevo.tables.statistics import mean_and_spread

# A target that varies by less than this share of its mean is nearly linear in its logarithm.
_LEAST_VARIATION = 0.25
# With fewer levels than this, the link and the guards would leave too few for the terms.
_LEAST_DEPTH = 11


class LoggedTableStrategy(TableStrategy):
    """It minimises the Poisson deviance, which estimates the mean under any noise that grows."""

    name = "logged table"

    @classmethod
    def suits(cls, rows: TrainingRows, settings: TreeSettings) -> bool:
        mean, spread = mean_and_spread(rows.y, rows.weight)
        is_skewed = rows.y.min() >= 0 and spread > _LEAST_VARIATION * mean
        can_write = settings.function_set.has("exp") and settings.max_depth >= _LEAST_DEPTH
        is_wanted = can_write and settings.infers_noise
        return super().suits(rows, settings) and bool(is_skewed) and is_wanted

    def choose_loss(self) -> Loss:
        return LOSSES["poisson"].for_target(self.rows.y, self.rows.weight)

    def own_loss(self) -> None:
        return None
