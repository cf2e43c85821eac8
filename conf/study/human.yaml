_target_: hcm.studies.recordings.human.run.Human
block: 100  # trials per point of the chunk-size curves
folds: 5    # settings are chosen on the participants outside a fold, and scored on those in it
group: null      # a column of the trials, or of `table`, by which participants are compared
reference: null  # the group that effects are measured from; by default the first
table: null      # CSV or .xlsx with a row per participant, if the trials do not hold the group
subject: null    # its column that names the participant
search:     # by model: every combination is tried, and so is the model as configured
  hcm_online: {decay: [0.8, 0.85, 0.9, 0.95], min_count: [5, 20], max_length: [2, 64]}
  hcm_context: {decay: [0.8, 0.85, 0.9, 0.95], min_count: [5, 20], max_length: [2, 64]}
  bigram: {decay: [0.8, 0.85, 0.9, 0.95], strength: [0.25, 0.5, 1, 4]}
  bigram_additive: {decay: [0.8, 0.85, 0.9, 0.95], prior: [0.1, 0.25, 0.5, 1]}
  parser: {forgetting: [0.02, 0.1], max_length: [2, 64]}
  rnn: {layers: [1], window: [4], batch_size: [4], memory: [32], update_every: [1]}
