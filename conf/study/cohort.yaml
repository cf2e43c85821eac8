_target_: hcm.studies.recordings.cohort.run.Cohort
table: null       # CSV or .xlsx, a row per recording; without one, each recording is a subject
file: null        # its column that names the recording: a file, a folder, or a value of data.group
subject: null     # its column that names the subject; without one, each row is a subject
group: null       # its column with the group or condition, or two crossed ones: [Time,Treatment]
reference: null   # the group that effects are measured from; by default the first, or the lowest number
paired: false     # each subject was recorded in every group (of one column), such as before and after
covariates: null  # its columns that the tests allow for: [Sex,Batch]
trend: false      # test for a steady rise or fall: true for groups that are numbers, or them in order
lexicon: shared   # shared: one, learned blind to the groups; subject: one for each subject
markov_order: 1   # chunks are tested against a Markov chain of this order
min_bout: 3       # in labels of frames, a shorter bout is flicker, on which no verdict may rest
resamples: null   # halves that are learned anew, to see which chunks are stable; null is 4 to 10 by size
