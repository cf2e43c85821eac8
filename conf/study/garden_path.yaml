_target_: hcm.studies.networks.garden_path.run.GardenPath
text: null         # a file to train the autoencoders on; null is Moby Dick
tokens: 65536      # of it, in windows spread over the whole
layers: [2, 3, 4]  # the blocks whose outputs get an autoencoder
features: 2048     # in each
active: 16         # at one token
steps: 800         # of 256 tokens
steered: 20        # features, for each structure
