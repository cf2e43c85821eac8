# The recipe in the authors' later code: one pass of Adam over every window of 50 symbols, in order.
# It did not make the curves of their Figure 2: rnn_figure2 is the set-up that did.
defaults: [rnn, _self_]
dropout: 0.2
learning_rate: 0.1
weight_decay: 0.0
clip: null
window: 50
batch_size: 5
epochs: 1
