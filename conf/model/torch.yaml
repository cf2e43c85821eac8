# Your own nn.Module in our training loop: see docs/networks.md.
_target_: baselines.TorchModel
architecture: ???  # the dotted name of a class or function, such as my_network.Convolutions
options: null  # its keyword arguments, such as {units: 48}
context: null
learning_rate: 0.003
weight_decay: 0.5
clip: 1.0
window: 32
batch_size: 16
validation: 0.15
patience: 5
max_steps: 10000
refit: true
anneal: false
budget: null
epochs: null
update_every: 4
memory: 1000
