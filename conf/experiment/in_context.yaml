# @package _global_
# Does a language model chunk in context as quickly as HCM? A small run; needs the extra `lm`.
data:
  length: [50, 100, 300]
  graphs: 3
  test_length: 224
study:
  kl_sample: 100  # a language model is slow to sample from
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: pretrained,rnn,hcm,hcm_compressive
      data.depth: 3,8
