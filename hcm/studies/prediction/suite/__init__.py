"""Held-out bits, time and size of every model on the public data sets."""
