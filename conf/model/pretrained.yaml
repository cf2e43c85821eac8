# A language model that reads the training data as its context. Needs the extra `lm`.
_target_: baselines.Pretrained
name: HuggingFaceTB/SmolLM2-135M-Instruct  # on the Hugging Face hub, or a folder
context: 2048  # tokens: the end of the training data, and the window
window: 96     # the most symbols that it sees of a held-out sequence, in the frozen track
