"""The kernels that fit a tree: its terms, their weights by least squares, and its constants."""
