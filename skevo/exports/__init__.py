"""A fitted model written in other languages, one module for each."""
