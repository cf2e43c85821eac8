# A network that learns where to cut. `layers` are those that run over its units.
defaults: [rnn, _self_]
_target_: baselines.ChunkingNetwork
layers: 1
weight_decay: 2.5
unit_length: 3.0  # the mean that H-Net's ratio loss aims at
surprise: 0.1     # how strongly it is taught to cut before surprising symbols; 0 is H-Net's loss
