"""The two tree regressors."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

from skevo.base.regressor import EvolutionaryRegressor
from skevo.formulas.functions import Function
from skevo.losses import LOSSES, Loss, LossText, read_loss
from skevo.losses.noise import Noise
from skevo.symbolic.constraints.units import Units, check_units
from skevo.symbolic.estimator import TreeEstimator
from skevo.symbolic.recombination import PORTSEstimator, SGPEstimator
from skevo.symbolic.settings import TreeSettings
from skevo.tables.rows import TrainingRows
from skevo.tables.table import Table


class TreeRegressor(TreeEstimator, EvolutionaryRegressor):
    """A regressor whose formula predicts a target that may have a unit, and noise.

    Parameters
    ----------
    loss : str, default="auto"
        "auto" is least squares, weighted by the noise that it infers. "squared_error",
        "absolute_error", "poisson", "gamma" and "quantile" are as in scikit-learn. Any other text
        is a row's loss, such as "abs(log(prediction/y))".
    quantile : float, default=None
        The quantile to predict under `loss="quantile"`, between 0 and 1.
    units : dict or list of str, default=None
        The unit of each column, such as {"v": "m/s"}, as pint reads it. Others have none.
    target_unit : str, default=None
        The unit of y. Every formula is then dimensionally sound, with the units of `constants_`.

    Attributes
    ----------
    noise_ : skevo.losses.noise.Noise
        The `kind` and size of the scatter around the formula.
    """

    loss: str = "auto"
    quantile: float | None = None
    units: Mapping[str, str] | Sequence[str] | None = None
    target_unit: str | None = None

    _published: ClassVar[dict[str, Any]] = {"loss": "absolute_error"}

    @property
    def noise_(self) -> Noise:
        """The scatter of the training target around the chosen formula."""
        return self._front.entry.noise

    def _loss(self, defined: Iterable[Function]) -> Loss | LossText:
        return read_loss(
            self.loss, self.quantile, defined, {"auto": LOSSES["squared_error"], **LOSSES}
        )

    def _equations(self) -> str:
        return f"y = {self.formula_}"

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_units(self.units, self.target_unit)

    def _settings_for(self, rows: TrainingRows, table: Table) -> TreeSettings:
        settings = replace(super()._settings_for(rows, table), infers_noise=self._is_auto)
        if self.units is None and self.target_unit is None:
            return settings
        return replace(settings, units=Units.read(self.units, self.target_unit, table))

    @property
    def _is_auto(self) -> bool:
        return str(self.loss) == "auto"


class PORTSRegressor(PORTSEstimator, TreeRegressor):
    """Symbolic regression that recombines trees by random tree sampling (PORTS).

    It finds a short formula of the table's columns, in their own names and units. Use
    :meth:`published` for the algorithm and settings of the PORTS paper.
    """


class SGPRegressor(SGPEstimator, TreeRegressor):
    """Symbolic regression that recombines trees by subtree crossover (simple GP).

    It is `PORTSRegressor` in all else, and :meth:`published` gives the PORTS paper's baseline.
    """
