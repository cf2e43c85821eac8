_target_: hcm.report.wandb_run.WandbLogger
project: hcm-bench
entity: null
group: null  # the sweep's time stamp, unless named
mode: null   # online or offline; by default as wandb is set, and offline without a key
checkpoint: false  # also upload the checkpoints
