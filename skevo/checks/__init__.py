"""Refusals of bad parameters, and of work that cannot fit in memory."""
