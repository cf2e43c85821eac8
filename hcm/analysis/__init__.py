"""What a scientist asks of chunks: where they occur, whether they are real, and who differs.

`data` is what `hcm.read` returns, or plain lists of sequences. In every table, `chunk` is a tuple
of symbols. docs/analysis.md is a tutorial.
"""

from hcm.analysis.groups import GroupComparison, compare_groups
from hcm.analysis.markov import beyond_markov
from hcm.analysis.models import compare_models, score_subjects
from hcm.analysis.plots import plot_effects, plot_ethogram, plot_hierarchy, plot_subjects
from hcm.analysis.reaction_times import ReactionTimes, explain_times
from hcm.analysis.subjects import count_table
from hcm.analysis.tables import chunk_table, occurrences, parse_table, surprisal_table

__all__ = [
    "GroupComparison",
    "ReactionTimes",
    "beyond_markov",
    "chunk_table",
    "compare_groups",
    "compare_models",
    "count_table",
    "explain_times",
    "occurrences",
    "parse_table",
    "plot_effects",
    "plot_ethogram",
    "plot_hierarchy",
    "plot_subjects",
    "score_subjects",
    "surprisal_table",
]
