# @package _global_
# Whose chunks are the true units, on planted templates, speech, song and behaviour?
defaults:
  - override /study: structure
  - override /data: none
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: hcm_flexible,hcm_compressive,hcm,hcm_online,bpe,parser,sentencepiece,morfessor,hnet
