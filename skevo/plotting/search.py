"""The PORTS paper's two kinds of figure."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from skevo.plotting.canvas import axes_or_new
from skevo.search import Result


def plot_success(runs: pd.DataFrame | Mapping[str, pd.DataFrame], ax: Axes | None = None) -> Axes:
    """Draw the share of runs solved against the number of evaluations.

    Parameters
    ----------
    runs : DataFrame from `trials`, or a dict of them by label
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes
    """
    ax = axes_or_new(ax)
    tables = {"": runs} if isinstance(runs, pd.DataFrame) else runs
    longest = max(table.n_evaluations.max() for table in tables.values())
    for label, table in tables.items():
        solved_at = np.sort(table.n_evaluations[table.solved])
        shares = np.arange(len(solved_at) + 1) / len(table)
        ax.step([0, *solved_at, longest], [*shares, shares[-1]], where="post", label=label)
    ax.set(xlabel="evaluations", ylabel="share of runs solved", ylim=(-0.02, 1.02))
    if any(tables):
        ax.legend()
    return ax


def plot_fragment_sizes(
    result: Result, ax: Axes | None = None, generations: Sequence[int] | None = None
) -> Axes:
    """Draw how often fragments of each size were passed on, and for PORTS the geometric law.

    Parameters
    ----------
    result : Result of `evolve`
    ax : matplotlib Axes, optional
    generations : sequence of int, optional
        By default the first with offspring, a middle one and the last.

    Returns
    -------
    matplotlib Axes
    """
    ax, fragments = axes_or_new(ax), result.fragment_sizes
    if generations is None:
        bred = fragments.generation.unique()
        generations = np.unique(bred[[0, len(bred) // 2, -1]]).tolist() if len(bred) else []
    for generation in generations:
        rows = fragments[fragments.generation == generation]
        shares, label = rows["count"] / rows["count"].sum(), f"generation {generation}"
        (dots,) = ax.plot(rows["size"], shares, "o", markersize=3.5, alpha=0.8, label=label)
        if "transition_probability" in result.history and len(rows):
            hazard = result.history.transition_probability[generation]
            sizes = np.arange(1, rows["size"].max() + 1)
            law = hazard * (1 - hazard) ** (sizes - 1)
            ax.plot(sizes, np.where(law > shares.min() / 2, law, np.nan), color=dots.get_color())
            dots.set_label(f"{label}, law for $p_t$ = {hazard:.2g}")
    ax.set(xlabel="fragment size", ylabel="share of fragments", yscale="log")
    if len(generations):
        ax.legend()
    return ax
