"""Networks and their evolution under any fitness. Nothing here knows what they are for.

A caller fills a `new_population` with `initialise`. In each generation it sets every individual's
fitness, calls `form_species` and `record_generation`, and then `reproduce` for the next one.
"""
