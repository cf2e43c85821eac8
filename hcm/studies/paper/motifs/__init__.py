"""Section 9: learn on the symbols themselves, or on their projection, and score on new symbols."""
