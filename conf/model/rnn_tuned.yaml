# Where the search starts: it chooses units, dropout, learning_rate, weight_decay and window.
defaults: [rnn, _self_]
layers: 1
units: 72
learning_rate: 0.02
anneal: true
budget: 24  # passes over the training data, for all trials together
