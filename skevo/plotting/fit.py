"""Measurements, the formula that was fitted to them, and what it leaves."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from skevo.plotting.canvas import axes_or_new
from skevo.symbolic.regressors import TreeRegressor
from skevo.tables.frames import Frame

_CURVE_POINTS, _LONGEST_TITLE = 400, 80


def plot_fit(
    model: TreeRegressor,
    X: Any,
    y: ArrayLike,
    yerr: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the data and the formula, with the residuals beneath.

    A formula of one column is drawn as a curve. For any other, the data are drawn against the
    predictions.

    Parameters
    ----------
    model : fitted PORTSRegressor or SGPRegressor
    X, y : the rows to draw, as for `fit`
    yerr : float or array-like of shape (n_samples,), optional
        The error bars. Without them, a band shows the noise that the model inferred.
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes
        The upper panel. The residuals are in the figure's last axes.
    """
    if not isinstance(model, TreeRegressor):
        raise TypeError(f"plot_fit draws a formula's regression, not a {type(model).__name__}.")
    predictions, measured = model.predict(X), np.asarray(y, float).ravel()
    front, table = model._front, model._table
    is_curve = [table.features[at].kind for at in front.features] in (["number"], ["fill_gaps"])
    x = np.hstack(list(table.blocks(Frame(X), front.features)))[0] if is_curve else predictions
    grid = np.union1d(np.linspace(x.min(), x.max(), _CURVE_POINTS), x)
    with np.errstate(all="ignore"):
        curve = front.predict(grid[None]) if is_curve else grid

    ax = axes_or_new(ax, height=5.0)
    if (place := ax.get_subplotspec()) is None:
        raise ValueError("ax must be a subplot, so that the residuals can share its place.")
    panels = place.subgridspec(2, 1, height_ratios=(3, 1))
    ax.set_subplotspec(panels[0])
    below = ax.figure.add_subplot(panels[1], sharex=ax)
    for panel, points, line in ((ax, measured, curve), (below, measured - predictions, 0 * curve)):
        panel.errorbar(x, points, yerr, fmt="o", markersize=3, linewidth=1, color="C0")
        panel.plot(grid, line, color="C1", zorder=3)
        if yerr is None:
            noise = model.noise_.deviations(curve)
            panel.fill_between(grid, line - noise, line + noise, color="C1", alpha=0.2, lw=0)
    title = model.formula_
    title = title if len(title) <= _LONGEST_TITLE else title[: _LONGEST_TITLE - 1] + "…"
    ax.set_title(title, parse_math=False, fontsize=10)
    ax.set_ylabel(str(getattr(y, "name", None) or "y"), parse_math=False)
    ax.tick_params(labelbottom=False)
    label = table.features[front.features[0]].label if is_curve else "predicted"
    below.set_xlabel(label, parse_math=False)
    below.set_ylabel("residual")
    return ax
