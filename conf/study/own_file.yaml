_target_: hcm.studies.recordings.own_file.run.OwnFile
markov_order: 1  # chunks are tested against a Markov chain of this order
min_bout: 3      # in labels of frames, a shorter bout is flicker, on which no verdict may rest
resamples: null  # halves that are learned anew, to see which chunks are stable; null is 4 to 10 by size
checkpoints: 1   # 0 keeps no fitted model
