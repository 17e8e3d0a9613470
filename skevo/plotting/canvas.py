"""Where a picture is drawn."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike


def axes_or_new(ax: Axes | None, width: float = 6.4, height: float = 4.0) -> Axes:
    """The user's axes, or those of a new figure of so many inches."""
    return ax or plt.subplots(figsize=(width, height), layout="constrained")[1]


def scale_for(losses: ArrayLike) -> str:
    """Logarithmic, if that shows more."""
    values = np.asarray(losses)
    return "log" if 0 < 20 * values.min() < values.max() else "linear"
