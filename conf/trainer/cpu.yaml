accelerator: cpu
threads: 1  # per job
# Any other key, such as max_steps or precision, goes to the lightning.Trainer of a network.
