# Only for experiment=words and structure. It needs the extra `words`.
_target_: baselines.SentencePiece
vocabulary: 8000  # the most pieces, besides the single symbols
