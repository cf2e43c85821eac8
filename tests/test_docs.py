import re
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

# Tests of their own run these pages' examples, and check what they find.
RUN_ELSEWHERE = ("analysis.md", "interpret.md")


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.S)


@pytest.mark.filterwarnings("ignore:::lightning")
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if examples(page) and page.name not in RUN_ELSEWHERE],
    ids=lambda page: page.name,
)
def test_python_examples_run(page, tmp_path, monkeypatch, public_data):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in examples(page):
        if "catalogue" in example:
            public_data("birdsong/bl26lb16_sequences.txt")
        exec(example, names)


def test_no_example_escapes_the_tests_by_its_fence():
    """Only language_models.md has a test for blocks marked `py`, which need a pretrained model."""
    pages = [page.name for page in PAGES if "```py\n" in page.read_text(encoding="utf-8")]
    assert pages == ["language_models.md"]


def test_the_path_for_a_lab_finds_the_phrases_of_the_example_songs(run_experiment, monkeypatch):
    monkeypatch.chdir(ROOT)
    readme = Path("README.md").read_text(encoding="utf-8")
    shown = re.search(r"```text\n(.*?)```", readme, re.S)[1]
    assert Path("examples/songs.txt").read_text(encoding="utf-8").startswith(shown)

    arguments = re.search(r"python train.py (data=file .*) results=", readme)[1].split()
    tested = pd.read_csv(run_experiment(*arguments) / "beyond_markov.csv")
    assert {"abcd", "efg", "hbfd", "kac"} <= set(tested.chunk[tested.q < 0.05])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text(encoding="utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
