"""The course of a fit."""

from matplotlib.axes import Axes
from sklearn.utils.validation import check_is_fitted

from skevo.base.regressor import EvolutionaryRegressor
from skevo.plotting.canvas import axes_or_new, scale_for


def plot_history(
    model: EvolutionaryRegressor, ax: Axes | None = None, label: str | None = None
) -> Axes:
    """Draw the best loss so far, generation by generation.

    Parameters
    ----------
    model : fitted PORTSRegressor, SGPRegressor or NEATRegressor
    ax : matplotlib Axes, optional
    label : str, optional
        Names the line in a legend.

    Returns
    -------
    matplotlib Axes
    """
    check_is_fitted(model)
    ax, history = axes_or_new(ax), model.history_
    ax.plot(history.generation, history.best_loss, drawstyle="steps-post", label=label)
    ax.set(xlabel="generation", ylabel="best loss", yscale=scale_for(history.best_loss))
    if label:
        ax.legend()
    return ax
