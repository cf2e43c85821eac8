"""The PAutomaC competition: probabilities of strings from automata and hidden Markov models."""
