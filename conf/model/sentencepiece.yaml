# Only for experiment=words. It needs the extra `words`.
_target_: hcm.studies.recordings.words.peers.SentencePiece
vocabulary: 8000  # the most pieces, besides the single symbols
