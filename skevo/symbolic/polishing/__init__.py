"""The last touch to a short formula, in float64: refit it, simplify its numbers, complete it."""
