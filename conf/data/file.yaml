_target_: hcm.data.files.source.FileData
path: null         # text, CSV, TSV, .xlsx or .npy; or a glob
holdout: 0.2       # the share at the end that is scored and not learned from
unit: auto         # of text: characters or tokens; auto takes tokens if most lines hold spaces
separator: null    # characters that part sequences, besides line ends
join_lines: false  # line ends part nothing
column: null       # of a table: the one with the symbols
group: null        # of a table: a column, or a list of them; each value is one sequence
collapse: false    # a run of one symbol counts once
unique: false      # a sequence that repeats an earlier one is left out
missing: ["NA", "N/A", "n/a", "NaN", "nan", "#N/A", "<NA>"]  # these and empty cells end a sequence
encoding: null     # detected, unless named
empty: null        # a symbol that the paper's learners never join
