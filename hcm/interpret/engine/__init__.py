"""Running a model with hooks that read and change its states."""
