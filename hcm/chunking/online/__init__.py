"""The paper's online learner."""
