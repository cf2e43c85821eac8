# @package _global_
# How does GPT-2 know that a war ends after it starts?
defaults:
  - override /study: greater_than
  - override /data: none
  - override /model: gpt2
