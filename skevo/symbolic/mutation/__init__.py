"""The mutation step that PORTS and SGP share: small patterns, filled in at random."""
