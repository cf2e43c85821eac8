# For study=human only.
_target_: baselines.AdditiveBigram
decay: 0.95
prior: 0.5
