import re
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs/analysis.md"
SMALLER = {
    "FlexibleHCM().fit(mice)": "FlexibleHCM(context=False).fit(mice[::12])",
    "beyond_markov(mice)": "beyond_markov(mice.select(range(5)))",
    "bird*.txt": "bird5*.txt",
    'reference="prelesion"': 'reference="prelesion", model=hcm.FlexibleHCM(context=False)',
    "resamples=6": "resamples=1",
}
CHECKS = """
assert found.p < 0.001 and found.unit == "per 1,000 frames" and not found.notes
assert found.differs == ["rates", "durations"] and (found.chunks.q < 0.05).sum() >= 5
accuracy = found.classification.set_index("features").accuracy
assert accuracy["symbols"] >= accuracy["chunks"] - 0.05 > 0.6
repeat = change.changes.query("subject == 'bird5' and kind == 'repeat'").iloc[0]
assert (repeat.pattern, round(repeat.before, 1), round(repeat.after, 1)) == ("f+", 4.1, 7.9)
import sys
assert not {"torch", "hydra"} & set(sys.modules)
"""
OF_ALL_MICE = 'assert (tested.explained_by == "flicker").sum() > (tested.q < 0.05).sum() > 0'


@pytest.mark.parametrize(
    "changes", [SMALLER, pytest.param({}, marks=pytest.mark.slow)], ids=["smaller", "whole"]
)
def test_the_tutorial_finds_what_it_says(public_data, python, tmp_path, changes):
    public_data("mouse")
    public_data("finches")
    code = "\n".join(re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.S))
    for whole, smaller in changes.items():
        assert whole in code
        code = code.replace(whole, smaller)
    code += "" if changes else OF_ALL_MICE
    run = python("-c", "\n".join([f"import os; os.chdir({str(tmp_path)!r})", code, CHECKS]))
    assert run.returncode == 0, run.stderr
    assert len(list(tmp_path.iterdir())) == 3
