"""One training loop for every recipe, and the checkpoints that it writes."""
