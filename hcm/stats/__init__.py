"""Intervals and tests, over SciPy and statsmodels."""
