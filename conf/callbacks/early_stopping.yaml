# Stops sooner than a network's own rule, once validation bits gain little.
early_stopping:
  _target_: lightning.pytorch.callbacks.EarlyStopping
  monitor: validation_bits
  min_delta: 0.01
  patience: 2
  strict: false  # a refit has no validation
