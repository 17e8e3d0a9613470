import copy
import json
import os
import pickle
import pickletools
import random
from contextlib import suppress
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import skevo
from skevo.saving import checksum

STORED = Path(__file__).parent / "stored"


@pytest.fixture
def path(model, data, tmp_path):
    """The file of a fitted `model`."""
    skevo.save(model.fit(*data), tmp_path / "model.json")
    return tmp_path / "model.json"


def test_every_kind_of_copy_predicts_and_continues_alike(model, data, path):
    X, y = data
    joblib.dump(model, dumped := path.with_suffix(".joblib"))
    copies = [skevo.load(path), joblib.load(dumped, mmap_mode="r"), copy.deepcopy(model)]
    copies.append(pickle.loads(pickle.dumps(model)))
    for other in copies:
        assert other.get_params() == model.get_params()
        assert other.history_.equals(model.history_)
        assert other.to_python() == model.to_python()
        assert_array_equal(other.feature_names_in_, X.columns)
        assert_array_equal(other.predict(X), model.predict(X))
    continued = [m.set_params(warm_start=True, generations=10).fit(X, y) for m in [model, *copies]]
    assert len({other.to_python() for other in continued}) == 1


def test_a_new_process_predicts_alike(models, data, tmp_path, in_new_process):
    X, y = data
    for index, model in enumerate(models):
        skevo.save(model.fit(X, y), tmp_path / f"{index}.json")
    script = """
        import skevo
        loaded = [skevo.load(f"{index}.json") for index in range(len(models))]
        result = [model.predict(X) for model in models + loaded]
    """
    expected = [model.predict(X) for model in models * 2]
    assert_array_equal(in_new_process(script, models=models, X=X), expected)


def test_a_pickle_holds_no_training_rows(model):
    X = np.random.default_rng(0).normal(size=(50_000, 2))
    assert len(pickle.dumps(model.set_params(generations=2).fit(X, X[:, 0]))) < X[:, 0].nbytes


def test_a_pickle_names_no_inner_module(model, data):
    texts = [text for _, text, _ in pickletools.genops(pickle.dumps(model.fit(*data)))]
    assert [text for text in texts if str(text).startswith(("skevo", "pandas"))] == ["skevo"]


def test_a_file_of_format_version_1_still_loads(model):
    name, rows = type(model).__name__, pd.read_csv(STORED / "predictions.csv")
    stored = skevo.load(STORED / f"{name}.json")
    X = rows[stored.feature_names_in_]
    assert_allclose(stored.predict(X), rows[name], rtol=1e-9)
    stored.set_params(warm_start=True, generations=stored.generations + 1).fit(X, rows[name])
    assert len(stored.history_) == stored.generations


def test_numpy_parameters_and_generators_are_stored_as_strict_json(model, data, tmp_path):
    model.set_params(population_size=np.int64(20), random_state=np.random.default_rng(0))
    skevo.save(model.fit(*data), path := tmp_path / "model.json")
    json.loads(path.read_text(), parse_constant=pytest.fail)
    assert skevo.load(path).fit(*data).to_python() == model.to_python()


def test_only_a_fitted_estimator_is_saved(model, tmp_path):
    with pytest.raises(NotFittedError):
        skevo.save(model, tmp_path / "model.json")
    with pytest.raises(TypeError, match="not a Pipeline"):
        skevo.save(make_pipeline(model), tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


def test_a_failed_save_leaves_the_earlier_file(model, path, monkeypatch):
    def disk_full(descriptor):
        raise OSError("No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="No space"):
        skevo.save(model.set_params(verbose=1), path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_damage_is_named(path):
    text = path.read_text()
    for damaged, cause in [
        *((text[:length], "truncated") for length in range(0, len(text) - 1, len(text) // 20)),
        (text.replace('"n_columns": 4', '"n_columns": 5'), "edited"),
        (text.replace('"version": 1', '"version": 2'), "version 2, by a newer skevo"),
        ("[1, 2]", "not a skevo model"),
        ("[" * 100_000, "not JSON"),
        ("\x80\x04pickle", "not JSON"),
    ]:
        path.write_text(damaged, encoding="latin-1")
        with pytest.raises(ValueError, match=f"model.json.*{cause}"):
            skevo.load(path)
    path.write_text(json.dumps(json.loads(text), indent=2, sort_keys=True))
    assert skevo.load(path).n_features_in_ == 4


def test_a_newer_pickle_is_refused(model):
    with pytest.raises(ValueError, match="newer skevo"):
        model.__setstate__(model.__getstate__() | {"version": 2})


JUNK = [None, True, -1, 0, 1, 3, 99, 2**31, 2**70, 0.5, -1e308, "", "add", "1/0", [], {}, [[0]]]
JUNK += [{"$float": "nan"}, {"$float": "inf"}, {"$array": [], "dtype": "int64", "shape": [0]}]


def edit_somewhere(entries, rng):
    """Replace, remove or misplace one entry, at a random depth."""
    keys = list(entries) if isinstance(entries, dict) else range(len(entries))
    key = rng.choice(keys)
    value = entries[key]
    if value and isinstance(value, dict | list) and rng.random() < 0.93:
        edit_somewhere(
            value["$array"]
            if "$array" in value and value["$array"] and rng.random() < 0.8
            else value,
            rng,
        )
    elif type(value) in (int, float) and rng.random() < 0.5:
        entries[key] = type(value)(rng.choice([value + 1, value - 1, -value, 100, 30_000]))
    elif rng.random() < 0.15:
        del entries[key]
    else:
        entries[key] = copy.deepcopy(rng.choice([*JUNK, entries[rng.choice(keys)]]))


@pytest.mark.filterwarnings("ignore")
def test_edits_with_a_valid_checksum_are_refused_or_harmless(either, data, tmp_path):
    X, y = data
    either.set_params(population_size=8, generations=5).fit(X, y)
    skevo.save(either, path := tmp_path / "model.json")
    text, rng, n_continued = path.read_text(), random.Random(0), 0
    for _ in range(200):
        document = json.loads(text)
        fitted = document["fitted"]
        edit_somewhere(rng.choice([document, fitted, fitted["model"], fitted["run"]]), rng)
        path.write_text(json.dumps(document | {"sha256": checksum(document)}))
        with suppress(ValueError):
            loaded = skevo.load(path)
            assert np.isfinite(loaded.predict(X)).all()
            compile(loaded.to_python(), "exported", "exec")
            loaded.set_params(warm_start=True, generations=7).fit(X, y)
            assert np.isfinite(loaded.predict(X)).all()
            n_continued += 1
    assert 10 < n_continued < 190
