"""A file of format 1 against its own raw content."""

import json

import numpy as np
import pandas as pd
import pytest

from skevo.neat.checkpoint import Checkpoint
from skevo.networks.population import genome_of

pytestmark = pytest.mark.parametrize("stored", ["NEATRegressor.json"], indirect=True)


@pytest.fixture
def model(stored):
    return stored.model


@pytest.fixture
def raw(stored):
    def arrays(entries):
        if "$array" not in entries:
            return entries
        return np.array(entries["$array"], entries["dtype"]).reshape(entries["shape"])

    return json.loads(stored.file.read_text(), object_hook=arrays)["fitted"]


@pytest.fixture
def data(stored):
    return stored.X, stored.predictions


def test_it_predicts_alike_and_keeps_its_records(model, raw, data):
    assert model.predict(data[0]) == pytest.approx(data[1], rel=1e-12)
    assert model.history_.equals(pd.DataFrame(raw["history"]))
    assert (model.species_sizes_.to_numpy() == raw["run"]["census"]).all()


def test_every_gene_and_species_survives(model, raw):
    texts = model._table.texts
    read = Checkpoint.from_state(model._fitted.population, texts, model._settings(len(texts)), 0)
    for population, stored in zip(read.populations, raw["run"]["populations"], strict=True):
        genomes = [genome_of(population.current, index) for index in range(model.population_size)]
        for field in "innovation", "weight", "activation", "enabled":
            assert (np.concatenate([g[field] for g in genomes]) == stored["genomes"][field]).all()
        for field in "label", "age", "champion":
            assert (population.living_species[field] == stored["species"][field]).all()
    assert (np.concatenate([g["weight"] for g in read.best]) == raw["run"]["best"]["weight"]).all()


def test_a_warm_start_goes_on_from_the_stored_genomes(model, raw, data):
    model.set_params(warm_start=True, generations=len(model.history_) + 1).fit(*data)
    members = model._fitted.population["members"]
    for member, stored in zip(members, raw["run"]["populations"], strict=True):
        # Hidden nodes have random ids of 31 bits, which a new population would not share.
        before = set(stored["genomes"]["innovation"] >> 32)
        assert len(before & set(member["genomes"]["target"])) > len(before) / 2 > 1
        assert member["species_of"].min() >= stored["species"]["label"].min()


def test_a_warm_start_passes_off_no_training_row_as_out_of_bag(model, data):
    model.set_params(warm_start=True, generations=len(model.history_) + 1).fit(*data)
    training_loss = np.mean((model.predict(data[0]) - data[1]) ** 2)
    assert model.history_["best_loss"].iloc[-1] == pytest.approx(training_loss, rel=1e-3)
