"""Read a tree as a weighted sum of rules, and write such a sum as a genome."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skevo.neat.finishing.rules.bins import Bins
from skevo.networks.activations import IDENTITY, RAMP, RELU
from skevo.networks.genome import BIAS, GENE, Genes
from skevo.networks.population import Records


class Threshold(NamedTuple):
    input: int
    last_below: int  # It lies between this bin and the next.


# A rule holds on the rows that are above (True) or below (False) each of its thresholds.
Rule = frozenset[tuple[Threshold, bool]]
_ALWAYS: Rule = frozenset()


def rules_of(tree: Records) -> Iterator[tuple[Rule, float]]:
    """Yield a constant and one weighted rule for each split, which add up to the tree.

    Each rule is the lighter side of its split, and is weighted by its difference from the other.
    """
    parents, inputs, bins, weights, values = (
        tree[field].tolist() for field in ("parent", "input", "last_below", "weight", "value")
    )
    # A node's path keeps only the last threshold on each side of an input, which is the tightest.
    paths: list[dict[tuple[int, bool], Threshold]] = [{}]
    for index, parent in enumerate(parents[1:], 1):
        threshold = Threshold(inputs[parent], bins[parent])
        paths.append(paths[parent] | {(threshold.input, index % 2 == 0): threshold})
    for below in range(len(tree) - 2, 0, -2):
        light, heavy = sorted([below, below + 1], key=weights.__getitem__)
        values[parents[below]] = values[heavy]
        rule = frozenset((threshold, is_above) for (_, is_above), threshold in paths[light].items())
        yield rule, values[light] - values[heavy]
    yield _ALWAYS, values[0]


def as_genome(rules: dict[Rule, float], bins: Bins, n_inputs: int) -> Genes:
    """Give the genome of a weighted sum of rules, with slots but no innovation numbers.

    A threshold is a ramp across the gap between two bins, so the network stays continuous. A rule
    is max(0, 1 - the number of its conditions that fail).
    """
    links: list[tuple[int, int, float, int]] = []
    thresholds = sorted({threshold for rule in rules for threshold, _ in rule})
    slots = {threshold: slot for slot, threshold in enumerate(thresholds, n_inputs)}
    for (input_, last_below), slot in slots.items():
        start, end = bins.highest[last_below], bins.lowest[last_below + 1]
        links.append((BIAS, slot, start / (start - end), RAMP))
        links.append((bins.inputs[input_], slot, 1 / (end - start), RAMP))
    node, into_output = n_inputs + len(slots), defaultdict[int, float](float)
    for rule, weight in rules.items():
        terms = [(BIAS, 1.0 - sum(is_above for _, is_above in rule))]
        terms += sorted((slots[each], 1.0 if is_above else -1.0) for each, is_above in rule)
        if len(rule) > 1:
            links += [(source, node, factor, RELU) for source, factor in terms]
            terms, node = [(node, 1.0)], node + 1
        for source, factor in terms:
            into_output[source] += factor * weight
    links += [(source, node, weight, IDENTITY) for source, weight in sorted(into_output.items())]
    genome = np.zeros(len(links), GENE)
    genome["source"], genome["target"], genome["weight"], genome["activation"] = np.transpose(links)
    genome["enabled"] = True
    return genome
