"""Dates and durations, from their cells to the parts that features are made of."""
