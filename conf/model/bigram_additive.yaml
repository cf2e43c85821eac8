# For study=human only.
_target_: baselines.additive_bigram.AdditiveBigram
decay: 0.95
prior: 0.5
