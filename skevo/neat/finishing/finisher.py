"""Turn the members' champions into the model."""

from dataclasses import dataclass, replace

import numpy as np

from skevo.intervals import calibrate
from skevo.losses import Loss
from skevo.neat.data.bags import Bagging
from skevo.neat.data.preparation import with_hard_rows
from skevo.neat.data.samples import Pool
from skevo.neat.evolving.validation import HeldOut
from skevo.neat.finishing.averaging import average
from skevo.neat.finishing.calibrating import best_offset, held_out_errors, training_errors
from skevo.neat.finishing.last_pass import LastPass, Mixture, last_pass_size
from skevo.neat.network import NO_LIMITS, Limits, Network
from skevo.neat.settings import FitSettings
from skevo.networks.genome import Genes
from skevo.tables.rows import TrainingRows

# Float32 rounding explains this relative error on a row, about 80 units in the last place.
_EXACT_ROW = 1e-5
# The rows are checked in slices of this many, so that the first miss ends the check.
_ROWS_AT_ONCE = 2**14


@dataclass(frozen=True, eq=False)
class Finisher:
    rows: TrainingRows
    pool: Pool
    loss: Loss
    limits: Limits
    linear_error: float  # This is the share of the variance that ridge regression leaves.

    def last_pass(
        self, champions: list[Genes], bagging: Bagging, settings: FitSettings, deadline: float
    ) -> Mixture:
        # One champion finds the hard rows, as the whole ensemble would take long on a large table.
        scout = replace(self._network(Mixture.mean_of(champions[:1])), limits=NO_LIMITS)
        pool = with_hard_rows(self.rows, self.pool, scout, last_pass_size(settings), self.loss)
        return LastPass(pool, bagging, settings, self.loss, deadline).improve(champions)

    def model(self, mixture: Mixture, held_out: HeldOut | None, n_members: int) -> Network:
        """Average, shift and calibrate. Without `held_out` rows, the training rows stand in."""
        offset = best_offset(held_out, self.loss) if held_out else 0.0
        network = self._network(mixture, offset)
        if self.loss.is_for_labels:
            return network
        if held_out:
            errors = held_out_errors(held_out, offset, network)
        else:
            n_links = network.complexity / n_members
            errors = training_errors(self.rows, network, n_links, self.linear_error)
        return replace(network, calibration=calibrate(errors, bool(self.rows.y.min() >= 0)))

    @np.errstate(all="ignore")
    def fits_every_row(self, champions: list[Genes]) -> bool:
        network, loss = self._network(Mixture.mean_of(champions)), self.loss
        centre, spread = self.pool.scaling.centre[-1], self.pool.scaling.scale[-1]
        X, y = self.rows.as_predicted().X, self.rows.y
        for start in range(0, len(y), _ROWS_AT_ONCE):
            span = slice(start, start + _ROWS_AT_ONCE)
            errors = loss.residuals(y[span], network.predict(X[network.features, span]), spread)
            distances = np.abs(loss.response(y[span]) - centre) / spread
            if not (np.abs(errors) <= _EXACT_ROW * (1 + distances)).all():
                return False
        return True

    def _network(self, mixture: Mixture, offset: float = 0.0) -> Network:
        network = average(mixture.genomes, mixture.shares, self.pool.scaling, offset)
        return replace(network, limits=self.limits, is_logged=self.loss.is_logged)
