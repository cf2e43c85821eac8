# @package _global_
# How chunks grow with training, for every model (Figure 3b and c of the paper).
defaults:
  - override /study: chunk_growth
short_term_memory: false  # so that hcm_compressive learns nothing from the held-out sequence
data:
  graphs: 5
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: rnn_paper,rnn,gru,elman,transformer,hmm,ngram,bpe,parser,hcm_compressive,hcm,hcm_online,oracle
