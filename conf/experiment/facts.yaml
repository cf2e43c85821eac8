# @package _global_
# Trace where GPT-2 recalls facts, and rewrite them.
defaults:
  - override /study: facts
  - override /data: none
  - override /model: gpt2
