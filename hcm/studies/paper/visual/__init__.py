"""Figure 5b: parts and wholes in images that are drawn independently from a hierarchy."""
