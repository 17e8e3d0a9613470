"""What every way of making offspring reads and writes."""

from typing import NamedTuple

from skevo.trees.flat import Indices, Nodes


class Brood(NamedTuple):
    """One thread's share of a generation's offspring."""

    trees: Nodes  # holds parents and children, in different rows
    parents: Indices  # the selected rows, repeats kept
    children: Indices  # the rows to fill
    n_fragments: Indices  # by row: how many preserved pieces the tree was built from
    fragment_counts: Indices  # by size: how many such pieces went into these children
    key: int
