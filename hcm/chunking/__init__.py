"""Lexicons, parses and the sequence learners. The public names are exported by `hcm`."""
