_target_: hcm.studies.prediction.benchmark.run.Benchmark
kl_sample: 50000  # symbols sampled for kl
checkpoints: 1    # how many graphs of each depth and length keep a checkpoint
