"""Whether networks chunk, and the studies of language models."""
