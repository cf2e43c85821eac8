"""Chunks that vary: their occurrences may have errors, repeats and slots."""
