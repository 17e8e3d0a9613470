"""What a node must earn to be worth reading, however significant many rows make it."""

import math
from typing import Any

import numpy as np

from skevo.losses import Loss

# These were chosen on the development tables.
# It must explain this much of the target's variance, or this share of what is left of it.
_GAIN_PER_NODE, _SHARE_PER_NODE = 3.5e-4, 0.02
# With few rows the charge for luck is strict enough, so with so many only half that gain is asked.
_HALFWAY_ROWS = 3000


def reading_cost(unexplained: Any, n_rows: float, loss: Loss) -> Any:
    """Give a node's cost in deviance for each row, where so much of the variance is left."""
    gain = _GAIN_PER_NODE * n_rows / (n_rows + _HALFWAY_ROWS)
    if loss.is_deviance:  # A rare class has less to explain than two even ones.
        gain *= loss.null_deviance / math.log(4)
    return np.minimum(gain / unexplained, _SHARE_PER_NODE)
