from urllib.error import URLError

import numpy as np
import pandas as pd
import pytest
from sklearn.utils import Bunch

from skevo.datasets import fetch_bolts, load_abalone, load_auto_mpg, load_cpu, load_housing, loaders

COLUMNS = ["RUN", "SPEED1", "TOTAL", "SPEED2", "NUMBER2", "SENS", "TIME", "T20BOLT"]
MADE_UP_BOLTS = pd.DataFrame(np.arange(24).reshape(3, 8), columns=COLUMNS)


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    def unreachable(*args, **kwargs):
        raise URLError("no route")

    monkeypatch.setattr(loaders, "fetch_openml", unreachable)


@pytest.mark.parametrize(
    ("load", "shape", "target", "mean"),
    [
        (load_auto_mpg, (392, 7), "mpg", 23.4459),
        (load_housing, (506, 13), "MEDV", 22.5328),
        (load_abalone, (4177, 8), "rings", 9.9337),
        (load_cpu, (209, 6), "PRP", 105.6172),
    ],
)
def test_shipped_sets_load_whole(load, shape, target, mean):
    X, y = load(return_X_y=True)
    assert (X.shape, y.name) == (shape, target)
    assert y.mean() == pytest.approx(mean, abs=1e-4)
    bunch = load()
    assert bunch.data.equals(X) and bunch.target.equals(y)
    assert list(bunch.frame) == bunch.feature_names + bunch.target_names
    assert bunch.frame.notna().all(axis=None)


def test_bolts_is_read_from_the_folder(tmp_path):
    MADE_UP_BOLTS[COLUMNS[::-1]].to_csv(tmp_path / "bolts.csv", index=False)
    assert fetch_bolts(data_home=tmp_path).frame.equals(MADE_UP_BOLTS)


def test_bolts_is_fetched_when_the_folder_lacks_it(tmp_path, monkeypatch):
    def fetch(name, version, data_home, as_frame):
        assert (name, data_home) == ("bolts", str(tmp_path))
        return Bunch(frame=MADE_UP_BOLTS.astype({"TOTAL": str}))

    monkeypatch.setattr(loaders, "fetch_openml", fetch)
    assert fetch_bolts(data_home=tmp_path).frame.equals(MADE_UP_BOLTS)


def test_bolts_from_openml_has_the_documented_columns_or_is_refused(tmp_path, monkeypatch):
    fetched = Bunch(frame=MADE_UP_BOLTS[COLUMNS[::-1]].assign(extra=0))
    monkeypatch.setattr(loaders, "fetch_openml", lambda *_, **__: fetched)
    assert fetch_bolts(data_home=tmp_path).frame.equals(MADE_UP_BOLTS)
    del fetched.frame["RUN"]  # as when it is flagged as an identifier
    with pytest.raises(ValueError, match=r"without the columns \['RUN'\].*bolts\.csv"):
        fetch_bolts(data_home=tmp_path)


def test_bolts_says_what_to_do_offline(tmp_path):
    with pytest.raises(OSError, match=r"offline.*bolts\.csv"):
        fetch_bolts(data_home=tmp_path)


def test_bolts_file_without_a_header_is_refused(tmp_path):
    MADE_UP_BOLTS.to_csv(tmp_path / "bolts.csv", index=False, header=False)
    with pytest.raises(ValueError, match="lacks the columns"):
        fetch_bolts(data_home=tmp_path)
