"""Our convergence curves beside the paper's."""

from collections.abc import Iterator

import pandas as pd

from hcm.core.errors import InputError
from hcm.core.storage import StrPath
from hcm.report.blocks import Block, Figure, Table
from hcm.report.groups import Group, rows
from hcm.studies.prediction.benchmark.convergence import curves_by_depth
from hcm.studies.prediction.benchmark.leaderboard import table_by_length

_THEIRS = {"ck": "hcm (published)", "nn": "rnn_figure2 (published)"}


def published_blocks(path: StrPath, groups: list[Group]) -> Iterator[Block]:
    """`path` is the authors' table behind their Figure 2, with the columns N, kl, type and d."""
    try:
        theirs = pd.read_csv(path, usecols=["N", "kl", "type", "d"])
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read the published curves in {path}: {error}") from error
    theirs = theirs.rename(columns={"N": "length", "kl": "kl_paper", "d": "depth"})
    theirs["variant"] = theirs["type"].map(_THEIRS)
    for each in groups:
        if each.study == "benchmark" and "depth" in each.cells[0].axes:
            ours = rows(each.cells)
            ours = ours[ours.track == "frozen"]  # as in the paper
            ours = ours[ours.depth.isin(theirs.depth) & (ours.length <= 1.1 * theirs.length.max())]
            if ours.empty:
                continue
            both = pd.concat([ours, theirs[theirs.depth.isin(ours.depth)]], ignore_index=True)
            drawing = curves_by_depth(both, "kl_paper", "KL, the paper's (bits)")
            yield Figure("published", drawing, f"Dashed colours are published. {each.condition}")
            shown = both[both.length.isin([*ours.length, theirs.length.max()])]
            yield Table("published", table_by_length(shown, "kl_paper"), "Over all these depths.")
