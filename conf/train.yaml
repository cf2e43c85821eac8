defaults:
  - _self_
  - study: benchmark
  - model: hcm  # before data, whose files may choose another
  - data: generator
  - trainer: auto
  - callbacks: none
  - logger: none
  - launcher: local
  - experiment: null
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

results: results  # the folder for cells, checkpoints, logs and the report
track: null  # frozen, adaptive or both: whether models may learn from the held-out sequence they read
seed: 0  # with -m, seed=0,1,2 gives replicates, which the report pools
force: false  # compute the cells again, also those that are stored
shard: 1/1  # with -m, shard=1/2,2/2 splits a job's cells between two processes

hydra:
  run:
    dir: ${results}/runs/${now:%Y%m%d-%H%M%S-%f}/0
  sweep:
    dir: ${results}/runs/${now:%Y%m%d-%H%M%S-%f}
    subdir: ${hydra.job.num}
  job:
    name: train
  callbacks:
    watcher:
      _target_: hcm.cli.Watcher
  help:
    template: |
      Fit and score models. Finished cells are stored, and skipped on a rerun.

        hcm-train experiment=quick results=DIR
        hcm-train -m model=hcm,rnn data.depth=3,5,8 data.length=100,1000 results=DIR
        hcm-train data=file data.path=songs.txt model=hcm_compressive results=DIR

      In a checkout, `python train.py` is the same. The experiments:

      ${experiments:}

      Choose from each group with GROUP=OPTION:

      $APP_CONFIG_GROUPS
      Change any setting with KEY=VALUE:

      $CONFIG
