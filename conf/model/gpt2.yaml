# For greater_than, garden_path, facts and lm_chunks. Needs the extra `lm`.
_target_: hcm.interpret.LanguageModel
name: openai-community/gpt2  # on the Hugging Face hub, or a folder
memory: 2.0  # gigabytes for batches and cached activations
