# @package _global_
# Every sequence model on the public data sets. With model=NAME, it is ranked among our results.
defaults:
  - override /study: suite
  - override /data: none
track: [frozen, adaptive]
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: transformer_tuned,hnet,hybrid,gru_wide,rnn_tuned,rnn,gru,ssm,transformer,elman,hmm_ensemble,hmm,bpe,ngram,ppm,hcm_flexible,hcm_compressive,hcm_no_chunks,parser,hcm,hcm_online
