"""The n-gram model, with Kneser-Ney smoothing."""
