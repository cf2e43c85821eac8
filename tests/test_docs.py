import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from hydra import compose, initialize_config_module
from hydra.core.override_parser.overrides_parser import OverridesParser

from hcm.data.catalogue import ENTRIES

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


def first_command(page):
    """The arguments of the page's first command, if it trains."""
    text = page.read_text(encoding="utf-8").replace("\\\n", " ")
    found = re.search(r"(?m)^(?:python train.py|hcm-train) (.*)", text)
    return shlex.split(found[1], comments=True) if found else []


@pytest.mark.parametrize("page", [*filter(first_command, PAGES)], ids=lambda page: page.name)
def test_a_pages_first_command_names_settings_and_files_that_exist(page):
    flags = ["-m", "--config-dir", "conf", "examples/conf"]
    public = [f"data={name}" for name in ENTRIES]  # only the command line knows these
    words = [word for word in first_command(page) if word not in [*flags, *public]]
    settings = [
        f"{each.get_key_element()}={next(each.sweep_string_iterator())}"
        if each.is_sweep_override()
        else each.input_line
        for each in OverridesParser.create().parse_overrides(words)
    ]
    with initialize_config_module("hcm.conf", version_base="1.3"):
        config = compose("train", [*settings, f"hydra.searchpath=[file://{ROOT}/examples/conf]"])
    for group, key in [("data", "path"), ("study", "table")]:
        if path := (config.get(group) or {}).get(key):
            assert (ROOT / path).exists()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["files", "flexible", "cohort", "human", "grid", "data", "words"])
def test_a_pages_first_command_runs(name, run_experiment, monkeypatch, public_data):
    monkeypatch.chdir(ROOT)
    if downloaded := {"flexible": "finches", "data": "humpback"}.get(name):
        public_data(downloaded)
    words = [w for w in first_command(ROOT / f"docs/{name}.md") if not w.startswith("results=")]
    assert 'class="answer"' in (run_experiment(*words) / "index.html").read_text(encoding="utf-8")


def test_the_path_for_a_lab_finds_the_phrases_of_the_example_songs(run_experiment, monkeypatch):
    monkeypatch.chdir(ROOT)
    readme = Path("README.md").read_text(encoding="utf-8")
    shown = re.search(r"```text\n(.*?)```", readme, re.S)[1]
    assert Path("examples/songs.txt").read_text(encoding="utf-8").startswith(shown)

    arguments = re.search(r"hcm-train (data=file .*) results=", readme)[1].split()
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
