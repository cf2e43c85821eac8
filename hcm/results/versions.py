"""The version of each of our models and sources. One that is not listed has version 1.

Raise it whenever the same settings would give other numbers. That recomputes its cells alone. The
versions stand here, and not in the classes, so that a report can read them without loading torch.
"""

MODELS = {
    "CompressiveHCM": 4,
    "ElmanRNN": 2,
    "FrameLSTM": 2,
    "GRU": 2,
    "HMMEnsemble": 2,
    "LSTM": 2,
    "Mixture": 2,
    "MotifHCM": 4,
    "PPM": 2,
    "Transformer": 2,
}

SOURCES = {"FileData": 4}
