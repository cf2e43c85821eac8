"""Reading a label CSV against `pandas.read_csv`: python benchmarks/reading.py

Times are CPU seconds, the best of a few alternating tries. Memory is the peak of a new process
that only reads the file, imports included.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import hcm

LABELS = ["walk", "rear", "groom", "sniff", "rest", "dig", "turn left", "turn right", "NA"]
CASES: list[tuple[list[str], dict[str, Any]]] = [
    (["frame", "label"], {"column": "label"}),
    (["frame", "label"], {"column": "label", "collapse": True}),
    (["label"], {"column": "label"}),
    (["animal", "frame", "time", "label"], {"column": "label", "group": "animal"}),
    (["animal", "frame", "time", "label"], {"column": "label", "group": "animal", "time": "time"}),
]
TRIES = 5


def label_table(rows: int) -> pd.DataFrame:
    """Fifty animals filmed at 25 frames a second, in bouts of ten frames on average."""
    rng, frames = np.random.default_rng(0), np.arange(rows)
    bouts = rng.choice(LABELS, rows)[np.cumsum(rng.random(rows) < 0.1)]
    return pd.DataFrame(
        {"animal": frames * 50 // rows, "frame": frames, "time": frames / 25, "label": bouts}
    )


def best_times(path: Path, options: dict[str, Any]) -> tuple[float, float]:
    ours, theirs = [], []
    for _ in range(TRIES):
        start = time.process_time()
        hcm.read(path, **options)
        middle = time.process_time()
        pd.read_csv(path)
        ours.append(middle - start)
        theirs.append(time.process_time() - middle)
    return min(ours), min(theirs)


def peak_megabytes(path: Path, options: dict[str, Any]) -> float:
    """From /proc, as `getrusage` would count this process too."""
    code = (
        f"import hcm; hcm.read({str(path)!r}, **{options}); print(open('/proc/self/status').read())"
    )
    status = subprocess.check_output([sys.executable, "-c", code], text=True)
    return int(status.partition("VmHWM:")[2].split()[0]) / 1000


if __name__ == "__main__":
    large, small = label_table(1_000_000), label_table(100_000)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "labels.csv"
        for columns, options in CASES:
            small[columns].to_csv(path, index=False)
            tenth, _ = best_times(path, options)
            large[columns].to_csv(path, index=False)
            ours, theirs = best_times(path, options)
            print(
                f"{','.join(columns)} with {options}: {ours:.2f} s, {ours / theirs:.1f} times "
                f"read_csv's {theirs:.2f} s; ×{ours / tenth:.1f} for ten times the rows; "
                f"peak {peak_megabytes(path, options):.0f} MB"
            )
