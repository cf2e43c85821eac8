# @package _global_
# Reaction times, and the chunks that people form (Figure 3 of the paper).
# For your own trial tables, add data=trials.
defaults:
  - override /study: human
  - override /data: srt_wu
online_decay: 0.9  # the default of model.decay, for hcm_online and hcm_context
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: rnn,parser,hcm_online,hcm_context,bigram,bigram_additive
