"""The most that a probe can read: what an observer who knows the true hierarchy can tell."""

import numpy as np

from hcm.chunking.chunk_model import inventory_of
from hcm.data.generators.hierarchy import Hierarchy


def ideal_accuracy(
    truth: Hierarchy, symbols: np.ndarray, chunks: np.ndarray, offsets: np.ndarray
) -> dict[str, float]:
    """How often the likeliest `chunk` and `offset`, given a row's symbols so far, is the true one.

    Where chunks begin alike this is well below 1. The arrays are (rows, time). A hierarchy is a
    hidden Markov model whose state is a chunk and an offset in it, so the forward algorithm gives
    the exact posterior.
    """
    chain = inventory_of(truth).chain
    lexicon, lengths = chain.lexicon, chain.lexicon.lengths
    follows = np.tile(chain.probabilities, (len(lexicon), 1))
    if (context := chain.context) is not None:
        follows *= context.backoff[:-1, None]
        follows[context.before, context.after] += context.weight
    starts, chunk_of = lengths.cumsum() - lengths, np.repeat(np.arange(len(lexicon)), lengths)
    offset_of = np.arange(len(chunk_of)) - starts[chunk_of]
    emitted = np.concatenate(lexicon.strings)
    step = np.eye(len(chunk_of), k=1)
    step[starts + lengths - 1] = 0
    step[np.ix_(starts + lengths - 1, starts)] = follows

    belief = np.tile(chain.probabilities[chunk_of], (len(symbols), 1))  # a row begins anywhere
    hits = {"chunk": 0, "offset": 0}
    for t in range(symbols.shape[1]):
        belief = belief * (emitted == symbols[:, t, None])
        belief /= belief.sum(axis=1, keepdims=True)
        for name, of_state, true in (("chunk", chunk_of, chunks), ("offset", offset_of, offsets)):
            posterior = belief @ np.eye(of_state.max() + 1)[of_state]
            hits[name] += int(np.sum(posterior.argmax(axis=1) == true[:, t]))
        belief = belief @ step
    return {name: count / symbols.size for name, count in hits.items()}
