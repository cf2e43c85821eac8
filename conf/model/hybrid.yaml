# CompressiveHCM and the GRU of model=gru_wide, mixed. Set a member's option as model.models.1.units=120.
_target_: baselines.Mixture
models:
  - _target_: hcm.CompressiveHCM
  - _target_: baselines.GRU
    units: 256
    dropout: 0.4
    learning_rate: 0.005
    window: 64
    batch_size: 8
    patience: 5
