import copy
import json
import os
import pickle
import pickletools
import random
import stat
from contextlib import suppress
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import skevo
from skevo.datasets import load_abalone
from skevo.storage.document import checksum
from skevo.symbolic.strategies.table import TableStrategy
from skevo.tables.frames import Frame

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


def examples(*patterns):
    """Run a test on each example file that matches, which it gets as `stored`."""
    names = [file.relative_to(STORED).as_posix() for each in patterns for file in STORED.glob(each)]
    assert names
    return pytest.mark.parametrize("stored", sorted(names), indirect=True)


def check_that_it_continues(stored):
    generations = len(stored.model.history_) + 1
    stored.model.set_params(warm_start=True, generations=generations)
    assert len(stored.model.fit(stored.X, stored.predictions).history_) == generations


@examples("*.json", "*.pickle")
def test_format_1_opens_whole_and_continues(stored, tmp_path):
    model, X = stored.model, stored.X
    assert_allclose(model.predict(X), stored.predictions, rtol=1e-13)
    assert model.get_params().keys() == type(model)().get_params().keys()
    assert model.history_["generation"].tolist() == list(range(8))
    if hasattr(model, "pareto_front_"):
        assert model.formula_ in model.pareto_front_["formula"].tolist()
        assert str(model.noise_) == "unknown noise"
    else:
        assert model.species_sizes_["size"].sum() == 8 * 6 * model.n_runs
    skevo.save(model, tmp_path / "again.json")
    assert_array_equal(skevo.load(tmp_path / "again.json").predict(X), model.predict(X))
    check_that_it_continues(stored)


@examples("format_2/*Regressor.*")
def test_format_2_opens_whole_and_continues(stored):
    model = stored.model
    assert_allclose(model.predict(stored.X), stored.predictions, rtol=1e-13)
    assert len(model.effects_["site"]) == 30 and len(model.history_) == 8
    if hasattr(model, "pareto_front_"):
        assert model.pareto_front_.notna().all(axis=None)
        assert model.noise_.kind != "unknown"
        assert len(model.constants_) and model.constants_.std_error.isna().all()
    check_that_it_continues(stored)


@examples("format_3/*Regressor*")
def test_format_3_opens_whole_and_continues(stored):
    model, upper = stored.model, stored.rows[f"{stored.file.stem}.upper"]
    assert_allclose(model.predict(stored.X), stored.predictions, rtol=1e-12)
    assert_allclose(model.predict_interval(stored.X)[:, 1], upper, rtol=1e-12)
    if hasattr(model, "constants_"):
        assert (model.constants_.std_error >= 0).all()
    if "template" in stored.file.name:
        assert "gauss(" in model.formula_ and model.constants_.unit["width"] == "m"
    check_that_it_continues(stored)


@examples("format_4/*Classifier.*")
def test_format_4_opens_whole_and_continues(stored):
    model, first = stored.model, stored.rows[f"{stored.file.stem}.first"]
    assert model.predict(stored.X).tolist() == stored.predictions.tolist()
    assert_allclose(model.predict_proba(stored.X)[:, 0], first, rtol=1e-10)
    assert model.ignored_columns_ == ["id"] and "const char *id_" in model.to_source("c")
    assert len(model.history_) == 8
    check_that_it_continues(stored)


@examples("format_5/*Regressor.*")
def test_format_5_opens_whole_and_continues(stored):
    model = stored.model
    assert_allclose(model.predict(stored.X), stored.predictions, rtol=1e-12)
    assert model.n_islands == 2 and len(model._fitted.population["other_islands"]) == 1
    check_that_it_continues(stored)


@examples("PORTS*", "SGP*")
def test_format_1_keeps_its_front_and_every_tree_of_its_population(stored):
    X, y = load_abalone(return_X_y=True)
    model = stored.model
    population = model._fitted.population
    if stored.file.suffix == ".json":
        raw = json.loads(stored.file.read_text())["fitted"]
        sizes = [len(entry["operators"].split()) for entry in raw["model"]["entries"]]
        assert model.pareto_front_["complexity"].tolist() == sizes
        for name, trees in raw["run"]["lanes"].items():
            assert len(population[name]) == len(trees["sizes"]["$array"])
    [(table, rows, _)], _ = model._prepare(
        Frame(X[model.feature_names_in_]), y, None, model._result
    )
    (run,) = model._start(rows, table, 0, model._fitted, 1)._islands
    assert any(population.values())
    for strategy in run._strategies:
        linear_models = 2 * isinstance(strategy, TableStrategy)
        assert len(strategy.seeds) == len(population.get(strategy.name, [])) + linear_models


def test_a_warm_start_breeds_from_the_stored_population(model, data):
    """Without it, the next generation is random, or refused."""
    state = model.set_params(generations=25, warm_start=True).fit(*data).__getstate__()
    continued = copy.deepcopy(model).set_params(generations=26).fit(*data)
    emptied = clone(model)
    emptied.__setstate__(state | {"fitted": state["fitted"] | {"population": {}}})
    if isinstance(model, skevo.NEATRegressor):
        with pytest.raises(ValueError, match="stored state is invalid"):
            emptied.set_params(generations=26).fit(*data)
        assert continued.history_.equals(clone(continued).fit(*data).history_)
    else:
        emptied.set_params(generations=26).fit(*data)
        sizes = [each.history_["mean_size"].iloc[-1] for each in (emptied, continued)]
        assert sizes[1] > 1.5 * sizes[0]


def as_jq_writes_it(text):
    """jq holds every number as a float64, and writes a whole one without its point."""

    def number(text):
        return int(float(text)) if float(text).is_integer() else float(text)

    return json.dumps(json.loads(text, parse_int=number, parse_float=number), indent=2)


def test_a_file_may_pass_through_jq(model, data, tmp_path):
    X, y = data
    X = X.assign(kind=pd.Categorical(2**60 + X.kind.factorize()[0]))
    skevo.save(model.set_params(random_state=2**62 + 1).fit(X, y), path := tmp_path / "model.json")
    path.write_text(as_jq_writes_it(path.read_text()))
    loaded = skevo.load(path).set_params(warm_start=True, generations=10)
    assert_array_equal(loaded.predict(X), model.predict(X))
    model.set_params(warm_start=True, generations=10)
    assert loaded.fit(X, y).to_python() == model.fit(X, y).to_python()


@examples("PORTSRegressor.json")
def test_a_formula_of_format_1_may_pass_through_jq(stored, tmp_path):
    (path := tmp_path / "model.json").write_text(as_jq_writes_it(stored.file.read_text()))
    assert_array_equal(skevo.load(path).predict(stored.X), stored.model.predict(stored.X))


@pytest.mark.skipif(os.name != "posix", reason="Only POSIX has these modes.")
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_saving_over_a_file_keeps_its_mode(model, path, mode):
    path.chmod(mode)
    skevo.save(model, path)
    assert stat.S_IMODE(path.stat().st_mode) == mode


def test_new_parameters_are_filled_in_and_retired_ones_dropped(model, data):
    state = model.fit(*data).__getstate__()
    del state["parameters"]["max_time"]
    state["parameters"]["retired"] = 1
    restored = object.__new__(type(model))
    restored.__setstate__(state)
    assert restored.get_params() == model.get_params()
    assert not hasattr(restored, "retired")


def test_a_model_is_stored_by_name(model, data, path):
    stored = json.dumps(json.loads(path.read_text())["fitted"]["model"])
    assert "(kind == 'elm')" in stored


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
        (text.replace('"seed": 0', '"seed": 5'), "edited"),
        (text.replace('"version": 5', '"version": 6'), "version 6, by a newer skevo"),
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
        model.__setstate__(model.__getstate__() | {"version": 6})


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
        edit_somewhere(
            rng.choice([document, fitted, fitted["model"], fitted["population"], fitted["table"]]),
            rng,
        )
        path.write_text(json.dumps(document | {"sha256": checksum(document)}))
        with suppress(ValueError):
            loaded = skevo.load(path)
            assert np.isfinite(loaded.predict(X)).all()
            compile(loaded.to_python(), "exported", "exec")
            loaded.set_params(warm_start=True, generations=7).fit(X, y)
            assert np.isfinite(loaded.predict(X)).all()
            n_continued += 1
    assert 10 < n_continued < 190
