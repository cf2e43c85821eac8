"""Figure 6: chunks of brain activity, beside those of series whose regions are shifted in time."""
