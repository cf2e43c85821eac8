"""Prediction by partial matching."""
