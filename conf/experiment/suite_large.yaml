# @package _global_
# The suite at 200,000 training symbols, on the corpora that have as many.
defaults:
  - override /study: suite
  - override /data: none
track: [frozen, adaptive]
study:
  default_datasets: [dna, protein, moby_dick]
  symbols: 200000
  curves: null
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: rnn_tuned,transformer,gru,ngram,ppm,hcm_flexible,hcm_compressive,hcm_no_chunks,hcm
