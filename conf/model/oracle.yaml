_target_: hcm.bench.job.oracle
