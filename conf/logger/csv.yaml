# Losses as they happen: a metrics.csv for each fit of a network.
_target_: lightning.pytorch.loggers.CSVLogger
save_dir: ${results}/logs
flush_logs_every_n_steps: 1
