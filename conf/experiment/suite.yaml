# @package _global_
# Every sequence model on the public data sets. study.symbols=null lifts the caps on their sizes.
defaults:
  - override /study: suite
  - override /data: none
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: transformer_tuned,rnn_tuned,rnn,hmm,gru,ssm,transformer,elman,bpe,ngram,ppm,hcm_compressive,hcm_no_chunks,parser,hcm,hcm_online
