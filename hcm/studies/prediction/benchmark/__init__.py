"""The main study: fit a model on each replicate of the data, and score it on held-out data."""
