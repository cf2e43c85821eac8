# @package _global_
# Figure 2 as its authors ran it: flat pairs, and their network of that time.
data:
  joins: atoms
  length: [100, 500, 1000, 2000, 2900]
  graphs: 8
study:
  kl_sample: 3000
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: rnn_figure2,hcm
      data.depth: 3,5,8
