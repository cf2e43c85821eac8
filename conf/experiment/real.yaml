# @package _global_
# Every sequence model on birdsong and text. For your own sequences, add data=file data.path=FILE.
defaults:
  - override /study: real
  - override /data: none
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: transformer,rnn,gru,elman,hmm,ngram,ppm,bpe,parser,hcm_compressive,hcm_no_chunks,hcm,hcm_online
