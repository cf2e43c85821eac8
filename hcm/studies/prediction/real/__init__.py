"""Held-out bits per symbol and fit time on birdsong and text."""
