# Logs the learning rate. Needs a logger.
learning_rate:
  _target_: lightning.pytorch.callbacks.LearningRateMonitor
