_target_: baselines.HMMEnsemble
restarts: 8
effort: 1.0
