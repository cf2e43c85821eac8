"""Figure 3b and c: mean chunk size over training, on the sequence that people were shown."""
