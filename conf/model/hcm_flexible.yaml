_target_: hcm.FlexibleHCM
max_length: 256  # places of a chunk; one that repeats counts once
