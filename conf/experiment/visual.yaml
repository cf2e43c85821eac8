# @package _global_
# Parts and wholes of images (Figure 5b of the paper).
defaults:
  - override /study: visual
  - override /data: none
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: rnn_frames,hcm_grid,hcm_grid_online
