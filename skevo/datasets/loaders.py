"""A function for each data set. Every table has its target in the last column."""

import os
from importlib.resources import files
from pathlib import Path
from typing import TypeAlias

import pandas as pd
from sklearn.datasets import fetch_openml, get_data_home
from sklearn.utils import Bunch

Dataset: TypeAlias = Bunch | tuple[pd.DataFrame, pd.Series]

_BOLTS_COLUMNS = ["RUN", "SPEED1", "TOTAL", "SPEED2", "NUMBER2", "SENS", "TIME", "T20BOLT"]


def load_auto_mpg(*, return_X_y: bool = False) -> Dataset:
    """Fuel economy of 392 cars, in miles per gallon, from 7 numeric columns.

    From StatLib (1983 ASA Exposition), in the version of R. Quinlan (1993). The values are those
    of `Auto` in the R package ISLR, which lacks the UCI file's six cars of unknown horsepower.
    `origin` is a code: 1 is America, 2 Europe and 3 Japan.

    Parameters
    ----------
    return_X_y : bool, default=False
        Return `(data, target)` instead of a Bunch.

    Returns
    -------
    Bunch or tuple of (DataFrame, Series)
        The Bunch has `data`, `target`, `frame`, `feature_names` and `target_names`.
    """
    return _as_dataset(_read_shipped("auto_mpg"), return_X_y)


def load_housing(*, return_X_y: bool = False) -> Dataset:
    """Median home values of 506 Boston census tracts, in $1000, from 13 numeric columns.

    By D. Harrison and D. L. Rubinfeld (1978); the values are those of `Boston` in the R package
    MASS. The target is capped at 50.

    scikit-learn withdrew this set in version 1.2 on ethical grounds: its authors built column `B`
    from the share of Black residents, on the assumption that racial segregation raises prices.
    It is here to reproduce published results, and is no basis for valuing homes.

    Parameters
    ----------
    return_X_y : bool, default=False
        Return `(data, target)` instead of a Bunch.

    Returns
    -------
    Bunch or tuple of (DataFrame, Series)
        The Bunch has `data`, `target`, `frame`, `feature_names` and `target_names`.
    """
    return _as_dataset(_read_shipped("housing"), return_X_y)


def load_abalone(*, return_X_y: bool = False) -> Dataset:
    """Shell rings of 4,177 abalone, a measure of age, from their sex (text) and 7 measurements.

    By W. Nash, T. Sellers, S. Talbot, A. Cawthorn and W. Ford (1994), given to UCI by S. Waugh.
    The values are those that scikit-lego ships.

    Parameters
    ----------
    return_X_y : bool, default=False
        Return `(data, target)` instead of a Bunch.

    Returns
    -------
    Bunch or tuple of (DataFrame, Series)
        The Bunch has `data`, `target`, `frame`, `feature_names` and `target_names`.
    """
    return _as_dataset(_read_shipped("abalone"), return_X_y)


def load_cpu(*, return_X_y: bool = False) -> Dataset:
    """Published relative performance of 209 computers, from 6 numeric columns.

    By P. Ein-Dor and J. Feldmesser (1987); the values are those of `cpus` in the R package MASS.
    The machines' names and the authors' own estimate of the target are left out.

    Parameters
    ----------
    return_X_y : bool, default=False
        Return `(data, target)` instead of a Bunch.

    Returns
    -------
    Bunch or tuple of (DataFrame, Series)
        The Bunch has `data`, `target`, `frame`, `feature_names` and `target_names`.
    """
    return _as_dataset(_read_shipped("cpu"), return_X_y)


def fetch_bolts(
    *, data_home: str | os.PathLike[str] | None = None, return_X_y: bool = False
) -> Dataset:
    """The time that a machine takes to count 20 bolts, in 40 runs of an experiment.

    By W. R. Stephenson (STATS magazine, issue 10), from StatLib. It is licensed for non-commercial
    use only, so it does not ship with skevo. The target is `20 * TIME / TOTAL`, and `RUN` only
    numbers the runs: drop `TIME` and `RUN` to predict from the machine's settings.

    Parameters
    ----------
    data_home : str or path-like, default=None
        A folder. Its `bolts.csv` is read if there is one; otherwise the data is fetched from
        OpenML and cached there. None is scikit-learn's data folder.
    return_X_y : bool, default=False
        Return `(data, target)` instead of a Bunch.

    Returns
    -------
    Bunch or tuple of (DataFrame, Series)
        The Bunch has `data`, `target`, `frame`, `feature_names` and `target_names`.

    Raises
    ------
    OSError
        If there is no such file and OpenML cannot be reached.
    ValueError
        If the file, or what OpenML gives, lacks one of the eight columns.
    """
    path = Path(get_data_home(data_home)) / "bolts.csv"
    if not path.exists():
        return _as_dataset(_download_bolts(path), return_X_y)
    frame = pd.read_csv(path)
    if missing := [name for name in _BOLTS_COLUMNS if name not in frame]:
        raise ValueError(f"{path} lacks the columns {missing}; its first line must name them.")
    return _as_dataset(frame[_BOLTS_COLUMNS], return_X_y)


def _download_bolts(path: Path) -> pd.DataFrame:
    cure = (
        f"get the data set 'bolts' from OpenML or StatLib elsewhere, and save it as {path} with "
        f"the header {','.join(_BOLTS_COLUMNS)}."
    )
    try:
        frame = fetch_openml("bolts", version=1, data_home=str(path.parent), as_frame=True).frame
    except OSError as error:
        message = f"Bolts could not be fetched from OpenML ({error}). To work offline, {cure}"
        raise OSError(message) from error
    # scikit-learn leaves out any column that OpenML flags as an identifier or as one to ignore.
    if missing := [name for name in _BOLTS_COLUMNS if name not in frame]:
        raise ValueError(f"Bolts came from OpenML without the columns {missing}. Instead, {cure}")
    return frame[_BOLTS_COLUMNS].apply(pd.to_numeric)


def _read_shipped(name: str) -> pd.DataFrame:
    with (files("skevo.datasets") / "data" / f"{name}.csv").open("rb") as file:
        return pd.read_csv(file)


def _as_dataset(frame: pd.DataFrame, return_X_y: bool) -> Dataset:
    X, y = frame.iloc[:, :-1].copy(), frame.iloc[:, -1].copy()
    if return_X_y:
        return X, y
    return Bunch(data=X, target=y, frame=frame, feature_names=list(X), target_names=[y.name])
