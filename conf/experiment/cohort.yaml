# @package _global_
# Compare groups of subjects by the chunks in their recordings.
# Add data.path, study.table, study.file, study.subject and study.group: see docs/cohort.md.
defaults:
  - override /study: cohort
  - override /data: file
  - override /model: hcm_flexible
