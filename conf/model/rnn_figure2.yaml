# The authors' set-up when the curves of their Figure 2 were stored (swu32/HCM at d005efe). It goes
# with data.joins=atoms. Their LSTM lacked batch_first, so it recurred across a batch's five windows
# and carried its state on to the next batch.
defaults: [rnn_paper, _self_]
learning_rate: 0.001  # inferred from a comment in their code
window: 3
carry_state: true
