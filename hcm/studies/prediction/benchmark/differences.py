"""Which of two models is better on the same graphs."""

from itertools import combinations

import pandas as pd

from hcm.stats.intervals import interval


def paired_differences(frame: pd.DataFrame) -> pd.DataFrame:
    """Each model minus each other, on the graphs that both ran on, by depth and over all."""
    found = []
    for metric in ("excess_bits", "kl_paper"):
        wide = frame.pivot_table(metric, ["length", "depth", "graph"], "variant")
        for a, b in combinations([v for v in frame.variant.unique() if v in wide], 2):
            difference = (wide[a] - wide[b]).dropna()
            groups = [((length, "all"), each) for length, each in difference.groupby("length")]
            for (length, depth), each in groups + list(difference.groupby(["length", "depth"])):
                mean, low, high = interval(each)
                better = a if high < 0 else b if low > 0 else "undecided"
                found.append((metric, a, b, depth, length, len(each), mean, low, high, better))
    names = "metric model minus depth length graphs difference low high better"
    return pd.DataFrame(found, columns=names.split())
