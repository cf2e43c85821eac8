# @package _global_
# Chunks of brain activity, beside surrogates (Figure 6 of the paper).
defaults:
  - override /study: fmri
  - override /data: fmri
  - override /model: hcm_grid
model:
  compressive: false  # so that the two tests differ in the correction alone
