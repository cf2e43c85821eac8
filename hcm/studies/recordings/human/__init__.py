"""Figure 3: models that watch people's trials, set against the people's chunks and RTs."""
