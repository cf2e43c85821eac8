# @package _global_
# Learning in a second environment after a first (Figure 4 of the paper).
defaults:
  - override /study: transfer
  - override /data: none
study:
  authors: true
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: rnn,hcm_online
      shard: 1/2,2/2
