# The network in `hybrid`. It has ten times the weights of `gru`, and dropout holds them in check.
defaults: [gru, _self_]
units: 256
dropout: 0.4
learning_rate: 0.005
window: 64
batch_size: 8
patience: 5
