# @package _global_
# KL and excess bits by depth and length (Figure 2 of the paper).
data:
  length: [50, 100, 500, 1000, 3000]
  graphs: 30
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: rnn_paper,rnn,hcm_compressive,hcm_no_chunks,hcm,hcm_online,oracle
      data.depth: 3,4,5,6,7,8
