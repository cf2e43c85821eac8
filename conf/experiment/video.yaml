# @package _global_
# Chunks in a video (Figure 5c of the paper). For your own frames, add data.path=FILE.
defaults:
  - override /study: video
  - override /data: grid
study:
  crowd_frames: 5000
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: hcm_grid,hcm_grid_online,rnn_frames
