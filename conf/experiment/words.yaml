# @package _global_
# Word segmentation. For your own text with spaces, add data=file data.path=FILE.
defaults:
  - override /study: words
  - override /data: none
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: hcm_compressive,hcm,sentencepiece,morfessor
