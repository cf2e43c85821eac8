# @package _global_
# A first look: KL curves, chunk growth and a small suite, in a few minutes.
data:
  depth: [3, 8]
  length: [100, 300, 1000, 3000]
  graphs: 4
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      study: benchmark,chunk_growth,suite_small
      model: rnn,hcm_compressive,hcm_no_chunks,hcm,hcm_online,ngram
