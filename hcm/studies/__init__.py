"""A folder per study: `run.py` computes it, `result.py` types it, and `section.py` shows it."""
