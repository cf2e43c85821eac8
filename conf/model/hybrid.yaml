# CompressiveHCM and the GRU of model=gru, mixed. Set a member's option as ++model.models.1.units=120.
_target_: baselines.Mixture
models:
  - _target_: hcm.CompressiveHCM
  - _target_: baselines.GRU
