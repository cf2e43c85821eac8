"""What a model is run on: labelled sequences, or prompts with a metric."""
