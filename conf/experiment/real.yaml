# @package _global_
# The suite on birdsong and text alone. For your own sequences, add data=file data.path=FILE.
defaults:
  - override /study: suite
  - override /data: none
track: [frozen, adaptive]
study:
  default_datasets: [birdsong, moby_dick]
  curves: null
  lengths: null
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: transformer,rnn,gru,elman,hmm,ngram,ppm,bpe,parser,hcm_flexible,hcm_compressive,hcm_no_chunks,hcm,hcm_online
