_target_: hcm.data.files.fmri.FmriData
path: null          # .npy of participants × volumes × regions, or a folder or glob with a file per participant
download: false     # without a path: get the paper's data through nilearn, instead of from HCM_DATA
tr: 2.0             # seconds per volume
# Each of these five is also found in the folder that path names, under its usual name.
participants: null  # participants.tsv: participant_id, age, and perhaps mean_fd
motion: null        # motion.tsv: participant_id, mean_fd
regions: null       # regions.tsv: name, and perhaps x, y, z in MNI space
events: null        # events.tsv: onset in seconds, trial_type; the same for everybody
scenes: null        # scenes.csv: a row per volume
age_column: age
motion_column: mean_fd
scene_column: Dominant Emotion
columns: null       # of tables: the regions; null takes all that do not count time
encoding: null      # of all tables; this and the next three: as in data=file
delimiter: null     # of the series' tables, as are header and sheet
header: null
sheet: null
rule: zscore        # this and the rest: as in data=grid
step: 1.0
levels: 3
constant: refuse
