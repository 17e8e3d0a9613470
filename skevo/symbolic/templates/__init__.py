"""A form that the user fixes, with named constants and with parts that evolve."""
