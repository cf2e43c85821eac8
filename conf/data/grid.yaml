# @package _global_
defaults:
  - _self_
  - override /study: video

data:
  _target_: hcm.data.files.grids.GridData
  path: null        # a GIF, a folder of images, .npy, or a table of time × channel; null is the paper's squid
  repeat: auto      # showings to learn from; auto is 100 for a GIF of up to 100 frames, and else 1
  holdout: 0.2      # the share at the end that is only scored; of a loop, that share of further showings
  palette: 32       # of images: the most colours; the commonest is the background
  size: 64          # of images: larger ones are shrunk to this many pixels a side; null keeps them
  like: null        # a file whose palette or scales to use; a checkpoint has those of its training file
  columns: null     # of a table: the channels, as a list or a range a:b; null takes all that do not count time
  encoding: null    # of a table; this and the next three: as in data=file
  delimiter: null
  header: null
  sheet: null
  rule: auto        # of numbers: zscore, quantile or none; auto keeps up to 64 whole values, and else is zscore
  step: 1.0         # of zscore: standard deviations per value
  levels: 3         # of quantile: bands
  constant: refuse  # a channel that never changes: refuse, or empty
