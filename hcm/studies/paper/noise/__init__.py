"""Convergence when the training data are damaged. The held-out data stay clean."""
