"""From a classifier's outputs to its classes' chances. Exported Python holds this function too."""

import numpy as np


def log_chances(log_odds: np.ndarray, order: tuple[int, ...]) -> np.ndarray:
    """Column i is the log-odds of class order[i], given that it is none of those before."""
    scores = np.zeros((len(log_odds), len(order)))
    with np.errstate(over="ignore", under="ignore"):
        scores[:, order[1:]] -= np.cumsum(np.logaddexp(0, log_odds), axis=1)
        scores[:, order[:-1]] -= np.logaddexp(0, -log_odds)
    return scores
