# @package _global_
# The paper's proposal: read a network by learning chunks of its states.
defaults:
  - override /study: lm_chunks
  - override /data: none
  - override /model: pythia
