"""Read the parameters that the estimators and the search method have in common."""

from collections.abc import Sequence
from typing import Any

from skevo.checks.parameters import ParameterError, check_choice, check_integer, check_real
from skevo.networks.activations import NAMES
from skevo.networks.niching import CRITERIA, RULES
from skevo.networks.settings import NEATSettings

# These are the niching paper's.
PUBLISHED: dict[str, Any] = {
    "niching": "standard",
    "compatibility_threshold": 3.0,
    "add_node_probability": 0.03,
    "add_link_probability": 0.08,
    "prune_probability": 0.0,
    "activations": ("logistic",),
}
# The hybrid rule turns to topology here, if the generations are unlimited. It is a rule of thumb.
_HYBRID_SWITCH = 100


def read_settings(
    owner: Any, n_inputs: int, population_size: int, generations: int | None
) -> NEATSettings:
    """Check the attributes of `owner` that steer evolution. The bias counts as an input."""

    def probability(name: str) -> float:
        return check_real(name, getattr(owner, name), 0, 1)

    check_choice("niching", owner.niching, RULES)
    threshold, is_steered = owner.compatibility_threshold, False
    if isinstance(threshold, str):
        check_choice("compatibility_threshold", threshold, ["auto"])
        threshold, is_steered = 0.0, True
    return NEATSettings(
        n_inputs=n_inputs,
        population_size=int(population_size),
        max_nodes=check_integer("max_nodes", owner.max_nodes, 0),
        activations=_as_bits("activations", owner.activations, NAMES),
        niching=RULES.index(owner.niching),
        rank_criteria=_as_bits("rank_criteria", owner.rank_criteria, CRITERIA),
        hybrid_switch=int(generations) // 2 if generations else _HYBRID_SWITCH,
        compatibility_threshold=check_real("compatibility_threshold", threshold, 0),
        target_species=check_integer("target_species", owner.target_species, 1) * is_steered,
        add_node_probability=probability("add_node_probability"),
        add_link_probability=probability("add_link_probability"),
        prune_probability=probability("prune_probability"),
    )


def _as_bits(name: str, chosen: Any, choices: Sequence[str]) -> int:
    """Set a bit for each of `choices` that is among `chosen`, a name or a collection of names."""
    names = [chosen] if isinstance(chosen, str) else chosen
    if not isinstance(names, list | tuple | set | frozenset) or not names:
        raise ParameterError(f"{name} must be a tuple of one or more of {choices}, not {chosen!r}.")
    for each in names:
        check_choice(f"Each of {name}", each, choices)
    return sum(1 << position for position, choice in enumerate(choices) if choice in names)
