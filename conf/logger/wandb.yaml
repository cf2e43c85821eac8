_target_: hcm.report.wandb_run.WandbLogger
project: null  # by default WANDB_PROJECT, or else hcm-bench
entity: null
group: null  # by default WANDB_RUN_GROUP, or else the sweep's time stamp
mode: null   # online, offline or disabled; by default as wandb is set, and offline without a key
data: false  # of your own data, also log what spells them: chunks, parses, figures, names of files
checkpoint: false  # also upload the checkpoints
