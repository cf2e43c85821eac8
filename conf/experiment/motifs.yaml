# @package _global_
# Patterns that carry over to new symbols (section 9 of the paper). Or add data=file.
defaults:
  - override /study: motifs
  - override /data: none
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: ngram,hcm_compressive,hcm_no_chunks,hcm
