# The control for hcm_compressive: the same predictor, with no chunk longer than one symbol.
defaults: [hcm_compressive, _self_]
max_length: 1
