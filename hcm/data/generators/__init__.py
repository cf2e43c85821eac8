"""Generated data, whose true model is known."""
