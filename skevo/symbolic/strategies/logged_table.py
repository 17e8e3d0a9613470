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
    """A mean is fitted under the Poisson deviance, which suits any noise that grows."""

    name = "logged table"

    @classmethod
    def suits(cls, rows: TrainingRows, settings: TreeSettings) -> bool:
        mean, spread = mean_and_spread(rows.y, rows.weight)
        is_skewed = rows.y.min() >= 0 and spread > _LEAST_VARIATION * mean
        can_write = settings.function_set.has("exp") and settings.max_depth >= _LEAST_DEPTH
        is_quantile = settings.loss.on_logarithms is not None and rows.y.min() > 0
        is_wanted = can_write and (settings.infers_noise or is_quantile)
        return super().suits(rows, settings) and bool(is_skewed) and is_wanted

    def choose_loss(self) -> Loss:
        loss = self.settings.loss.on_logarithms or LOSSES["poisson"]
        return loss.for_target(self.rows.y, self.rows.weight)

    def own_loss(self) -> None:
        return None
