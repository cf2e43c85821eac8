"""The paper's rational learner."""
