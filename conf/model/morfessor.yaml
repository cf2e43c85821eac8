# Only for experiment=words and structure. It needs the extra `words`.
_target_: baselines.Morfessor
piece: 16        # it learns from pieces of utterances of up to so many symbols
symbols: 100000  # and from so many symbols in all; null for no limit
