# @package _global_
# The sequence models on the generator, up to 30,000 symbols.
data:
  length: [100, 300, 1000, 3000, 10000, 30000]
  graphs: 3
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: rnn_paper,rnn,gru,elman,transformer,ssm,hmm,ngram,ppm,bpe,parser,hcm_compressive,hcm_no_chunks,hcm,hcm_online,oracle
      data.depth: 3,5,8,16
