defaults: [rnn, _self_]
_target_: baselines.StateSpace
layers: 2
units: 49
weight_decay: 1.0
