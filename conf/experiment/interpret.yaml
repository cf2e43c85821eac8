# @package _global_
# Do the small networks chunk? Every method of hcm.interpret, on eight hierarchies.
defaults:
  - override /study: interpret
  - override /model: rnn  # so that model.units=... can be set for the whole sweep
data:
  depth: 8
  graphs: 8
  test_length: 8192
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: rnn,transformer
