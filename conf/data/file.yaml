_target_: hcm.data.files.source.FileData
path: null         # a file or a glob; docs/files.md lists the formats
holdout: 0.2       # the share at the end that is scored and not learned from
keep_copies: false  # learn from, and score, copies of a sequence too; otherwise only the first counts
format: auto       # text, tagged, table, wide, raven, boris, audacity, textgrid, notmat, fasta, json, jsonl or npy
unit: auto         # of text: characters or tokens; auto takes tokens if most lines hold spaces
separator: null    # characters, a tag or a label that part sequences, besides line ends
token_separator: null  # of text: what parts tokens, if not spaces
word_tag: null     # of tagged phones: what ends a word, if not ;eword
join_lines: false  # line ends part nothing
column: null       # of a table: the one with the symbols, by name or by number from 1
columns: null      # of a wide table, with a sequence per row: a list, or a range such as t1:t9
group: null        # of a table: a column, or a list of them; each value is one sequence
time: null         # of a table: the column of times, or [START,END]; rows are put in its order
tier: null         # of a TextGrid
key: null          # of JSON: where the symbols are; a.b is b under a
gap: null          # seconds; a longer pause ends a sequence
min_run: 1         # shorter runs of one symbol are left out
collapse: false    # a run of one symbol counts once
intervals: false   # the symbols are the differences between numbers
unique: false      # a sequence that repeats an earlier one is left out
missing: ["NA", "N/A", "n/a", "NaN", "nan", "#N/A", "<NA>"]  # these and empty fields end a sequence
encoding: null     # such as cp1251; null detects Unicode, and else takes Western Windows text
delimiter: null    # of a table's fields: a character, or tab, space, comma or semicolon; null finds it
header: null       # the line, from 1, on which the header ends, or a list of its lines; 0 is none
sheet: null        # of a workbook: a name, a number or a list; null takes those with the columns
empty: null        # a symbol that the paper's learners never join
