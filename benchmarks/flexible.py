"""FlexibleHCM's fit beside SentencePiece's unigram model: `python benchmarks/flexible.py`.

Both learn from the letters of Moby Dick, at two lengths. Times are CPU seconds.
"""

import time
from collections.abc import Callable
from itertools import accumulate

from compressive import fit_unigram
from text_data import moby_dick

import hcm


def _seconds(work: Callable[..., object], data: object) -> float:
    start = time.process_time()
    work(data)
    return time.process_time() - start


def main() -> None:
    book = moby_dick()
    hcm.FlexibleHCM().fit([list(line) for line in book[:300]])  # compiles, or loads the kernels
    ends = list(accumulate(map(len, book)))
    for share in (0.1, 1):
        lines = [line for line, end in zip(book, ends, strict=True) if end <= share * ends[-1]]
        peer = _seconds(fit_unigram, lines)
        print(f"{sum(map(len, lines)):,} letters: SentencePiece {peer:.1f} s")
        for shape, data in (("lines", list(map(list, lines))), ("one sequence", "".join(lines))):
            ours = _seconds(hcm.FlexibleHCM().fit, data)
            print(f"  as {shape}: {ours:.1f} s, {ours / peer:.2f} of SentencePiece's", flush=True)


if __name__ == "__main__":
    main()
