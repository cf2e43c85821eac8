_target_: baselines.HMMEnsemble
restarts: 12
effort: 1.0
