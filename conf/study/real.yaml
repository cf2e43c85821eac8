_target_: hcm.studies.prediction.real.run.Real
# With data=file, that file and data.holdout take the place of these three.
datasets: [birdsong, birdsong_distinct, moby_dick]
symbols: null  # use only the first so many of each
holdout: 0.2
