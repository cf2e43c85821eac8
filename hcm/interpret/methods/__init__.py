"""A module for each method, and `patcher`, which the methods that patch share."""
