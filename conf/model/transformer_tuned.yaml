# Where the search starts: it chooses units, dropout, learning_rate, weight_decay and window.
defaults: [transformer, _self_]
anneal: true
budget: 20  # passes over the training data, for all trials together
