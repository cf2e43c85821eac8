# @package _global_
defaults:
  - _self_
  - override /study: own_file
  - override /model: hcm_flexible

# docs/files.md explains each option.
data:
  _target_: hcm.data.files.source.FileData
  path: null         # a file or a glob
  holdout: 0.2       # the share at the end that is scored and not learned from
  keep_copies: false  # learn from, and score, copies of a sequence too; otherwise only the first counts
  format: auto       # text, table, wide, indicators, json and others; auto goes by name and content
  unit: auto         # of a line, cell or string: characters, tokens, or whole if it is one symbol
  separator: null    # characters, a tag or a label that part sequences, besides line ends
  token_separator: null  # what parts tokens, if not spaces
  word_tag: null     # of tagged phones: what ends a word, if not ;eword
  join_lines: false  # line ends part nothing
  column: null       # of a table: the one with the symbols, by name or by number from 1; a list joins several
  columns: null      # of a wide table, or of 0/1 indicators: a list, or a range such as t1:t9
  group: null        # of a table: a column, or a list that starts with the animal; each value is one sequence
  where: null        # of a table: keep only these rows, such as {status: START}
  time: null         # of a table: the column of times, or [START,END]
  time_unit: null    # of that column: ns, us, ms, s, min, h, days or frames; null goes by its name
  dayfirst: null     # whether 01/02/2024 is the first of February, where the file does not tell
  order: auto        # of a table's rows: time sorts them, and rows keeps them as they are
  fps: null          # frames a second, which turns frames into seconds
  tier: null         # of a TextGrid or an ELAN file
  key: null          # of JSON or HDF5: where the symbols are; a.b is b under a
  gap: null          # seconds; a longer pause ends a sequence
  min_run: 1         # shorter runs of one symbol are left out
  collapse: false    # a run of one symbol counts once
  intervals: false   # the symbols are the differences between numbers
  unique: false      # a sequence that repeats an earlier one is left out
  missing: null      # the values that end a sequence; null is NA and its like, in tables and among numbers
  encoding: null     # such as cp1251; null detects it
  delimiter: null    # of a table's fields: a character, or tab, space, comma or semicolon; null finds it
  header: null       # the line, from 1, on which the header ends, or a list of its lines; 0 is none
  sheet: null        # of a workbook: a name, a number or a list; null takes those with the columns
  empty: null        # a symbol that the paper's learners never join
