"""Upgrade format 1, which stored features and functions by position, to format 2."""

import hashlib
import json
import keyword
import unicodedata
from collections.abc import Iterator
from itertools import product
from typing import Any

from skevo.storage.migrations import format_1_formulas, format_1_networks
from skevo.storage.packing import pack
from skevo.storage.state import State

_FLOAT_KEYS = ("fill", "target_mean", "best_loss")
_FLOAT_PARAMETERS = (
    *("parsimony", "mutant_share", "transition_probability", "alpha_ratio", "max_time"),
    *("crossover_probability", "mutation_probability", "compatibility_threshold"),
    *("add_node_probability", "add_link_probability", "prune_probability"),
    *("regularization", "validation_fraction"),
)


def upgrade(state: State, defaults: State) -> State:
    # A pickle held the parameters among the estimator's other attributes.
    attributes = state.get("attributes", {})
    upgraded = {
        "parameters": state.get("parameters", attributes),
        "attributes": {name: value for name, value in attributes.items() if name not in defaults},
        "fitted": None,
    }
    if (fitted := state["fitted"]) is None:
        return upgraded
    table, texts = _upgrade_table(fitted["table"])
    engine = format_1_formulas if "entries" in fitted["model"] else format_1_networks
    model, records, population = engine.upgrade(fitted["model"], fitted["run"], texts)
    kept = ("target_mean", "history", "n_evaluations", "stop_reason", "seed")
    parts = {"table": table, "model": model, "records": records, "population": pack(population)}
    return upgraded | {"fitted": {key: fitted[key] for key in kept} | parts}


def _upgrade_table(table: State) -> tuple[State, list[str]]:
    """Give the table, and the text of each feature in the language of formulas."""
    n_columns, labels = table["n_columns"], table["labels"]
    if n_columns > 10**7:
        raise ValueError("The stored state is invalid: it has too many columns.")
    names = labels if table["named"] else [f"x{position}" for position in range(n_columns)]
    columns = [{"name": name, "holds": "nothing", "low": 0.0, "high": 0.0} for name in names]
    features, texts = [], []
    for feature in table["features"]:
        name, category = feature["name"], feature["category"]
        holds = "numbers" if category is None else "categories"
        columns[feature["column"]] |= {"name": name, "holds": holds}
        if category is None:
            kind = "fill_gaps" if feature["had_gaps"] else "number"
            features.append({"kind": kind, "column": name, "fill": feature["fill"]})
        else:
            kind = "equals" if isinstance(category, str) else "indicator"
            features.append({"kind": kind, "column": name, "categories": [category]})
        is_plain = name.isidentifier() and unicodedata.is_normalized("NFKC", name)
        text = name if is_plain and not keyword.iskeyword(name) else repr(name)
        texts.append(text if category is None else f"({text} == {category!r})")
    target = {"name": "y", "holds": "numbers", "low": 0.0, "high": 0.0}
    parts = {"columns": columns, "target": target, "features": features}
    return parts | {"labels": labels, "named": table["named"]}, texts


def checksums(document: State) -> Iterator[str]:
    """Yield the checksum as it stands, and then as it was if a tool has since turned 1.0 into 1."""
    content = {key: value for key, value in document.items() if key != "sha256"}
    yield _hash(content)
    if isinstance(parameters := content.get("parameters"), dict):
        content = _with_floats(content)
        whole = [name for name in _FLOAT_PARAMETERS if type(parameters.get(name)) is int]
        for kinds in product((float, int), repeat=len(whole)):
            typed = {name: kind(parameters[name]) for name, kind in zip(whole, kinds, strict=True)}
            yield _hash(content | {"parameters": parameters | typed})


def _hash(content: State) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _with_floats(value: Any, is_float: bool = False) -> Any:
    if isinstance(value, list):
        return [_with_floats(item, is_float) for item in value]
    if isinstance(value, dict):
        keys = ("$array",) if value.get("dtype") in ("float32", "float64") else _FLOAT_KEYS
        return {key: _with_floats(item, key in keys) for key, item in value.items()}
    return float(str(value)) if is_float and type(value) is int else value
