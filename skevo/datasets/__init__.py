"""The five regression data sets of the NEAT niching paper. Four ship with the package."""

from skevo.datasets.loaders import (
    fetch_bolts,
    load_abalone,
    load_auto_mpg,
    load_cpu,
    load_housing,
)

__all__ = ["fetch_bolts", "load_abalone", "load_auto_mpg", "load_cpu", "load_housing"]
