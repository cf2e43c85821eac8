"""CompressiveHCM's speed, and its chunks on the generator: `benchmarks/compressive.py PART`."""

import io
import sys
import time
from collections.abc import Callable

import numpy as np
from text_data import moby_dick, shuffled_words

import hcm
from hcm.data.generators.source import GeneratorData


def generator(length: int, **options: bool) -> None:
    """On the 90 graphs of `experiment=convergence data.depth=3,5,8`."""
    source, excess, exact = GeneratorData(depth=[3, 5, 8], length=length, graphs=30), [], []
    for axes in source.replicates():
        split = source.split(axes, seed=0)
        model = hcm.CompressiveHCM(**options).fit(split.train, alphabet=split.alphabet)
        excess.append(split.truth.score(split.test) - model.score(split.test))
        exact.append(set(model.chunks) == set(split.truth.chunks))
    margin = 2 * np.std(excess, ddof=1) / np.sqrt(len(excess))
    scores = f"{np.mean(excess):.5f} ± {margin:.5f} excess bits, exact on {sum(exact)}"
    print(f"{length:,} symbols, {options}: {scores} of {len(exact)}", flush=True)


def generators() -> None:
    for exclusive in (True, False):
        for length, memory in ((3000, True), (3000, False), (30_000, False)):
            generator(length, exclusive=exclusive, memory=memory)


def _seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def fit_unigram(lines: list[str]) -> None:
    import sentencepiece

    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=io.BytesIO(),
        model_type="unigram",
        vocab_size=2000,
        character_coverage=1.0,
        add_dummy_prefix=False,
        normalization_rule_name="identity",
        num_threads=1,
        minloglevel=2,
    )


def fit() -> None:
    lines = moby_dick()
    sequences = [list(line) for line in lines]
    hcm.CompressiveHCM().fit(sequences[:1000])  # compiles, or loads the kernels
    peer = _seconds(fit_unigram, lines)
    for context in (True, False):
        ours = _seconds(hcm.CompressiveHCM(context=context).fit, sequences)
        print(f"context={context}: {ours:.1f} s, {ours / peer:.2f} of SentencePiece's {peer:.1f} s")


def surprisal() -> None:
    letters = np.frombuffer("".join(moby_dick()).encode(), dtype=np.uint8)
    test = shuffled_words(2_000_000)
    for length in (100_000, len(letters)):
        model = hcm.CompressiveHCM().fit(letters[:length])
        model.surprisal(test[:1000])
        for n in (200_000, 2_000_000):
            rate = n / _seconds(model.surprisal, test[:n]) / 1e6
            print(f"fitted on {length:,} letters, scoring {n:,}: {rate:.2f} million symbols/s")


if __name__ == "__main__":
    parts = {"generator": generators, "fit": fit, "surprisal": surprisal}
    for name in sys.argv[1:] or parts:
        parts[name]()
