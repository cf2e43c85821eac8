# Where the search starts: it chooses units, dropout, learning_rate, weight_decay and window.
defaults: [rnn, _self_]
layers: 1
units: 72
dropout: 0.15
anneal: true
budget: 50  # passes over the training data, for all trials together
