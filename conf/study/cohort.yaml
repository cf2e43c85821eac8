_target_: hcm.studies.recordings.cohort.run.Cohort
table: null      # CSV or .xlsx, a row per recording; without one, each recording is a subject
file: null       # its column that names the recording: a file, a folder, or a value of data.group
subject: null    # its column that names the subject; without one, each row is a subject
group: null      # its column with the group or condition
reference: null  # the group that effects are measured from; by default the table's first
paired: false    # each subject was recorded in every group, such as before and after
lexicon: shared  # shared: one, learned blind to the groups; subject: one for each subject
markov_order: 1  # chunks are tested against a Markov chain of this order
