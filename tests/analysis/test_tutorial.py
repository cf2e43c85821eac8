import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/analysis.md"
CHECKS = """
assert found.p < 0.001 and found.unit == "per 1,000 frames" and not found.notes
assert (found.chunks.q < 0.05).sum() >= 10 and (tested.q < 0.05).mean() > 0.5
accuracy = found.classification.set_index("features").accuracy
assert accuracy["symbols"] >= accuracy["chunks"] > 0.6
import sys
assert not {"torch", "hydra"} & set(sys.modules)
"""


def test_the_tutorial_finds_the_mice_different(public_data, python, tmp_path):
    public_data("mouse")
    blocks = re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.S)
    start = f"import os; os.chdir({str(tmp_path)!r})"
    run = python("-c", "\n".join([start, *blocks, CHECKS]))
    assert run.returncode == 0, run.stderr
    assert len(list(tmp_path.iterdir())) == 4
