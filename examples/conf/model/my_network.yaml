defaults: [torch, _self_]
architecture: my_network.Convolutions
options:
  units: 48
learning_rate: 0.01
