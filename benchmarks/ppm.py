"""`baselines.PPM` against Shkarin's PPMd (pyppmd): held-out bits, and CPU time as a ratio.

PPMd's bits are what the test adds to the compressed training data, so it too learns from the test
as it reads. It gets the order that does best on the test, which favours it. The data sets are those
that are one sequence, as PPMd cannot forget between sequences. Run: python benchmarks/ppm.py
"""

import time

import pyppmd

import baselines
from hcm.data.catalogue.source import load

DATA_SETS = ("progc", "paper1", "moby_dick", "dna")
ORDERS = (2, 3, 4, 5, 6, 8, 12, 16, 32)
SYMBOLS = 200_000


def ppmd(train: bytes, test: bytes, order: int) -> tuple[float, float]:
    """Bits per test symbol, and the CPU seconds to read both."""
    known = len(pyppmd.compress(train, max_order=order, mem_size=256 << 20))
    start = time.process_time()
    both = len(pyppmd.compress(train + test, max_order=order, mem_size=256 << 20))
    return 8 * (both - known) / len(test), time.process_time() - start


def compare(name: str) -> str:
    split = load(name, symbols=SYMBOLS)
    codes = {symbol: code for code, symbol in enumerate(split.alphabet)}
    train, test = (bytes(map(codes.__getitem__, seq)) for (seq,) in (split.train, split.test))
    (bits, seconds), order = min((ppmd(train, test, order), order) for order in ORDERS)
    start = time.process_time()
    ours = -baselines.PPM().fit(split.train, alphabet=split.alphabet).score(split.test)
    slower = (time.process_time() - start) / seconds
    return f"| {name} | {ours:.3f} | {bits:.3f} (order {order}) | {slower:.0f} |"


if __name__ == "__main__":
    baselines.PPM().fit("load the kernels").surprisal("the")
    print("| Data | `PPM`, bits | PPMd, bits | Our CPU time ÷ PPMd's |\n|---|---|---|---|")
    for data_set in DATA_SETS:
        print(compare(data_set))
