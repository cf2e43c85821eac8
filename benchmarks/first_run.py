"""How long the README's example takes, train and evaluate, in units of importing SciPy's stack.

    python benchmarks/first_run.py [warm]

The first run compiles its kernels into an empty cache. `warm` leaves that run out.
"""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
LIMITS = {"first": 20, "later": 7}


def cpu_seconds(*arguments: object, **environment: str) -> float:
    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before, command = spent(), [sys.executable, *map(str, arguments)]
    subprocess.run(command, cwd=ROOT, env=os.environ | environment, check=True, capture_output=True)
    return spent() - before


def example(**environment: str) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        data, results = ("data=file", "data.path=examples/songs.txt"), f"results='{folder}'"
        train = cpu_seconds("train.py", *data, results, **environment)
        return train, cpu_seconds("evaluate.py", results, **environment)


def main() -> int:
    unit = sorted(cpu_seconds("-c", "import scipy.stats, pandas, numba") for _ in range(3))[1]
    print(f"import scipy.stats, pandas, numba: {unit:.2f} CPU s")
    if sys.argv[1:] == ["warm"]:
        times = {"later": min(example(), example(), key=sum)}
    else:
        with tempfile.TemporaryDirectory() as cache:
            times = {run: example(NUMBA_CACHE_DIR=cache) for run in LIMITS}
    for run, (train, evaluate) in times.items():
        print(
            f"{run} run: {train:.1f} s to train and {evaluate:.1f} s to evaluate, "
            f"{(train + evaluate) / unit:.1f} times the import (at most {LIMITS[run]})"
        )
    return int(any(sum(seconds) > LIMITS[run] * unit for run, seconds in times.items()))


if __name__ == "__main__":
    sys.exit(main())
