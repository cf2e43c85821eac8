"""How well models predict: generator curves, the suite and the automata."""
