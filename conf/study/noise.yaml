_target_: hcm.studies.paper.noise.Noise
shares: [0, 0.01, 0.05, 0.1]  # of the training symbols, each replaced by another at random
mid_chunk: true               # also train on clean data that start inside a chunk
kl_sample: 50000              # symbols sampled for kl
