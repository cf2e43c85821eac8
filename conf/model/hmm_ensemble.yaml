_target_: baselines.HMMEnsemble
starts: 10
effort: 1.0
