"""Pictures of models and runs. Needs matplotlib: `pip install ".[plot]"`.

Each function draws on `ax`, or on a new figure, and returns the axes.
"""

from skevo.plotting.fit import plot_fit
from skevo.plotting.formulas import plot_formula, plot_front, plot_terms
from skevo.plotting.history import plot_history
from skevo.plotting.networks import plot_network, plot_species
from skevo.plotting.search import plot_fragment_sizes, plot_success

__all__ = [
    "plot_fit",
    "plot_formula",
    "plot_fragment_sizes",
    "plot_front",
    "plot_history",
    "plot_network",
    "plot_species",
    "plot_success",
    "plot_terms",
]
