"""How does GPT-2 compute greater-than? After Hanna, Liu and Variengien (2023)."""
