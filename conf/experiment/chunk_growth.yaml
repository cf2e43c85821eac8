# @package _global_
# How chunks grow with training, for every model (Figure 3b and c of the paper).
defaults:
  - override /study: chunk_growth
data:
  graphs: 5
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: rnn_paper,rnn,gru,elman,transformer,hmm,ngram,bpe,parser,hcm_compressive,hcm,hcm_online,oracle
