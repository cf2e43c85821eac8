"""Figure 6: chunks of brain activity, beside those of surrogate series."""
