# @package _global_
# Convergence on training data that are damaged.
defaults:
  - override /study: noise
data:
  length: [100, 500, 3000]
  graphs: 20
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: hcm_compressive,hcm_no_chunks,hcm,hcm_online
