"""What a formula pays for its size, in deviance: in the search, and in the final selection."""
