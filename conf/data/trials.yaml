_target_: hcm.data.files.trials.TrialTables
path: null         # CSV, TSV or .xlsx with a row per trial, in the order shown; or a glob
participant: null  # a column; without one, each file is a participant
stimulus: null     # a column
rt: null           # a column
unit: null         # of that column: ms or s
trial: auto        # the column of trial numbers, which shows repeated rows; auto goes by its name
min_rt: 0          # ms; quicker trials are not scored
max_rt: 1000       # ms; slower trials are not scored
exclude: null      # further trials not to score, by column and value: {error: 1}
drop: null         # rows that are no trials, which models do not see either: {task: fixation}
missing: ["NA", "N/A", "n/a", "NaN", "nan", "#N/A", "<NA>"]  # besides empty fields
encoding: null     # such as cp1251; null detects it
delimiter: null    # of a table's fields: a character, or tab, space, comma or semicolon; null finds it
header: null       # the line, from 1, on which the header ends, or a list of its lines; 0 is none
sheet: null        # of a workbook: a name, a number or a list; null takes those with the columns
