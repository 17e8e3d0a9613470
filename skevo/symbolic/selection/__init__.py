"""From the candidates of a search to a front, on which one formula is chosen."""
