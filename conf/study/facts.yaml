_target_: hcm.studies.networks.facts.Facts
facts: 36     # the most that are traced and edited, of those that the model knows
samples: 2    # of noise, for each fact
layer: null   # the block whose MLP is edited; null is the one that tracing finds
text: null    # a file of ordinary text, which an edit should leave alone; null is Moby Dick
tokens: 8192  # of it
