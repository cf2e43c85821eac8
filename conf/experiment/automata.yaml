# @package _global_
# The PAutomaC competition, whose truths are automata and HMMs.
defaults:
  - override /study: automata
  - override /data: none
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: rnn_tuned,hmm_ensemble,hmm,ngram,ppm,hcm_compressive,hcm_no_chunks,hcm
