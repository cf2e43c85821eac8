"""Do the networks chunk? Train one on a known hierarchy, or load one, and look inside."""
