"""Unsupervised word segmentation: put back the spaces that were taken out of a text."""
