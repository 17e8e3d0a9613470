"""A fitted model written in other languages, one module for each.

C, SQL and Excel are each a `Language`, in whose few primitives `features` writes every feature.
SQL and Excel are also an `Expression`, which guards what their arithmetic does differently.
"""
