# Losses as they happen, for tensorboard --logdir RESULTS/logs. Needs the tensorboard extra.
_target_: lightning.pytorch.loggers.TensorBoardLogger
save_dir: ${results}/logs
default_hp_metric: false
