"""The course of a run."""

from matplotlib.axes import Axes
from sklearn.utils.validation import check_is_fitted

from skevo.base.estimator import EvolutionaryEstimator
from skevo.plotting.canvas import axes_or_new, scale_for
from skevo.search import Result


def plot_history(
    model: EvolutionaryEstimator | Result, ax: Axes | None = None, label: str | None = None
) -> Axes:
    """Draw the best loss or fitness so far, generation by generation.

    Parameters
    ----------
    model : any fitted estimator, or a Result of `evolve`
    ax : matplotlib Axes, optional
    label : str, optional
        Names the line in a legend.

    Returns
    -------
    matplotlib Axes
    """
    if isinstance(model, Result):
        history, measure = model.history, "fitness"
    else:
        check_is_fitted(model)
        history, measure = model.history_, "loss"
    ax, best = axes_or_new(ax), history[f"best_{measure}"]
    ax.plot(history.generation, best, drawstyle="steps-post", label=label)
    ax.set(xlabel="generation", ylabel=f"best {measure}", yscale=scale_for(best))
    if label:
        ax.legend()
    return ax
