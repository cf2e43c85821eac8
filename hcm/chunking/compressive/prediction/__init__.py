"""The predictor of `CompressiveHCM`: experts that count, each backing off to a more general one."""
