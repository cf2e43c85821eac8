_target_: hcm.studies.networks.lm_chunks.run.LmChunks
text: null     # a file; null is Moby Dick
tokens: 65536  # from its start: the first half to learn from, and the second held out
layer: null    # the block whose output is read; null is the middle one
clusters: 128
grafts: 32     # the commonest chunks are grafted
