"""From the best champions to the model: refitted, joined by rules, averaged and calibrated."""
