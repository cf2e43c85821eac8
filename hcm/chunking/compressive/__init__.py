"""The learner that keeps a chunk only if it shortens the description of the data."""
