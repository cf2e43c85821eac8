"""The predictor of `CompressiveHCM`: a ladder of experts, each backing off to those below it."""
