"""NEAT on a table: an `ensemble` evolves `skevo.networks` on the rows, and leaves a `network`."""
