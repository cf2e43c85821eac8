# @package _global_
# Which sparse features decide how Pythia-70m reads a garden-path sentence?
defaults:
  - override /study: garden_path
  - override /data: none
  - override /model: pythia
