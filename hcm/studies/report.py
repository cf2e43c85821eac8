"""The report of a results folder, with every study's section."""

from pathlib import Path

from hcm.core.storage import StrPath
from hcm.report.blocks import Block, Text
from hcm.report.groups import Group
from hcm.report.page import write_page
from hcm.studies import sections


def write_report(results: StrPath, *, published: StrPath | None = None) -> tuple[Path, list[str]]:
    """Write `results`/report. Returns the page, and what its reader should be warned of."""
    if published is None:
        return write_page(results, sections, {})

    def beside(groups: list[Group]) -> list[Block]:
        from hcm.studies.prediction.benchmark.published import published_blocks  # slow to load

        nothing = Text("No result here has a depth and a length that were published.")
        return list(published_blocks(published, groups)) or [nothing]

    return write_page(results, sections, {"Beside the paper": beside})
