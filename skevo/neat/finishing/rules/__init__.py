"""Rules, which are conjunctions of thresholds, add the sharp interactions that genomes miss."""
