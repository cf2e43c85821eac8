"""Figure 4: whether what was learned in one environment helps or hinders in the next."""
