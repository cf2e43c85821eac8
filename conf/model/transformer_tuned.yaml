# Where the search starts: it chooses units, dropout, learning_rate, weight_decay and window.
defaults: [transformer, _self_]
learning_rate: 0.015
anneal: true
budget: 24  # passes over the training data, for all trials together
