"""Trees as flat arrays: how they are made, recombined, written and evaluated."""
