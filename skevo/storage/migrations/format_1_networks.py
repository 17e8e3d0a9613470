"""Upgrade a network of format 1, and its populations."""

import numpy as np

from skevo.storage.state import State, require

# An activation was its position here.
_ACTIVATIONS = ["identity", "logistic", "step", "bump", "relu"]
_SPECIES_COLUMNS = ("generation", "run", "species", "size")


def upgrade(model: State, run: State, texts: list[str]) -> tuple[State, State, State]:
    """Give the model, the records and the population. `texts` names the features by position."""
    require((model["features"] >= 0).all(), "an input does not exist")
    network = {key: model[key] for key in ("scaling", "activation", "bias", "source", "target")}
    network |= {
        "inputs": [texts[feature] for feature in model["features"]],
        "activation_names": _ACTIVATIONS,
        "weight": model["weight"],
    }
    best = run["best"]
    ends = np.cumsum(best["sizes"])
    population = {
        "inputs": texts,
        "is_guided": run["guided"],
        "scaling": run["scaling"],
        # Format 1 does not tell which rows a member trained on, so no row can validate it again.
        "bagging": {"fraction": 0.0, "in_every_bag": np.zeros(0, np.uint64)},
        "members": [
            _member(member, best, slice(end - size, end))
            for member, size, end in zip(run["populations"], best["sizes"], ends, strict=True)
        ],
        "best_loss": run["best_loss"],
    }
    sizes = dict(zip(_SPECIES_COLUMNS, run["census"].T, strict=True))
    return network, {"species_sizes": sizes}, population


def _member(member: State, best: State, span: slice) -> State:
    """Format 1 kept each loss, where format 2 keeps the fitness 1/(1 + loss)."""
    individuals, species, status = member["members"], member["species"], member["status"]
    return {
        "genomes": _genomes(member["genomes"], best, span),
        "fitness": 1 / (1 + individuals["loss"]),
        "species_of": species["label"][individuals["species"]],
        "species": {
            **{key: species[key] for key in ("label", "age", "stale", "mean_fitness")},
            "growth": np.nan_to_num(species["growth"], nan=1.0, posinf=1.0),
            "best_fitness": 1 / (1 + species["best_loss"]),
        },
        "n_labels": int(status["n_labels"][0]),
        "stale": int(status["stale"][0]),
        "best_fitness": float(1 / (1 + status["best_loss"][0])),
    }


def _genomes(genomes: State, best: State, span: slice) -> State:
    """List the genomes, and last the best one."""
    genes = {
        key: np.concatenate([genomes[key], best[key][span]])
        for key in ("innovation", "weight", "activation", "enabled")
    }
    return {
        "source": (genes["innovation"] & (2**31 - 1)).astype(np.int32),
        "target": (genes["innovation"] >> 32).astype(np.int32),
        "enabled": genes["enabled"],
        "activation_names": _ACTIVATIONS,
        "activation": genes["activation"],
        "weight": np.nan_to_num(genes["weight"], posinf=0, neginf=0),  # A run may have diverged.
        "sizes": np.append(genomes["sizes"], span.stop - span.start),
    }
