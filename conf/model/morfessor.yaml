# Only for experiment=words. It needs the extra `words`.
_target_: hcm.studies.recordings.words.peers.Morfessor
piece: 16        # it learns from pieces of utterances of up to so many symbols
symbols: 100000  # and from so many symbols in all; null for no limit
