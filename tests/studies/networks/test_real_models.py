"""The experiments on GPT-2 and Pythia-70m, which are downloaded. Each takes minutes.

If HCM_LM_RESULTS names a folder, experiment NAME is read from its subfolder lm_NAME, and is only
run if that is absent.
"""

import os
import re
from functools import cache
from pathlib import Path

import pytest

from hcm.report.groups import rows
from hcm.results.store import Store

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def scores(python, tmp_path_factory):
    """scores(experiment, method) is that method's rows of the experiment's table."""
    root = Path(os.environ.get("HCM_LM_RESULTS") or tmp_path_factory.mktemp("results"))

    @cache
    def table(experiment):
        if not (folder := root / f"lm_{experiment}").exists():
            done = python("train.py", f"experiment={experiment}", f"results={folder}")
            assert done.returncode == 0, done.stderr
        return rows(Store(folder).contents().cells)

    return lambda experiment, method: table(experiment).query("method == @method")


def test_gpt2_compares_years_with_the_published_components(scores):
    (behaviour,) = scores("greater_than", "behaviour").itertuples()
    assert behaviour.score == pytest.approx(0.83, abs=0.03) and behaviour.control < -0.3
    published = {"mlp 8", "mlp 9", "mlp 10", "mlp 11", "head 9.1"}
    largest = scores("greater_than", "patching").nsmallest(6, "score")["component"]
    assert set(largest) == published | {"mlp 0"}  # which GPT-2 uses as a part of its embedding
    circuit = scores("greater_than", "circuit").query("control_name == 'random parts'")
    assert published <= set(circuit["component"].iloc[0].split(", "))
    assert (circuit["score"] >= 0.8).all()
    (alone,) = scores("greater_than", "circuit_behaviour").itertuples()
    assert alone.score >= 0.8 * alone.control


def test_features_of_pythia_steer_garden_paths_more_than_random_ones(scores):
    steered = scores("garden_path", "steering").pivot(
        index=["stage", "measure"], columns="control_name", values=["score", "control"]
    )
    assert len(steered) == 12
    for (_, strength), row in steered.iterrows():
        unsteered, sign = row["control", "no steering"], -1 if "-" in strength else 1
        change = sign * (row["score", "no steering"] - unsteered)
        assert change > abs(row["control", "random features"] - unsteered)


def test_facts_of_gpt2_are_rewritten_and_others_are_spared(scores):
    edits = scores("facts", "editing").query("control_name == 'random edit'").set_index("measure")
    assert edits["score"]["rewritten"] > 0.8 and edits["control"]["rewritten"] < 0.2
    assert edits["score"]["paraphrases"] > edits["control"]["paraphrases"] + 0.2
    assert edits["score"]["unrelated"] > 0.8
    (influence,) = scores("facts", "influence").itertuples()
    assert influence.score > 5 * influence.control


def test_chunks_of_pythias_states_recur_and_steer(scores):
    found = scores("lm_chunks", "state_chunks").set_index(["measure", "control_name"])
    covered = found.loc["new text covered", "shuffled states"]
    assert covered["score"] > covered["control"] + 0.1
    grafts = scores("lm_chunks", "graft").set_index("control_name")
    assert grafts["score"]["shuffled grafts"] > grafts["control"]["shuffled grafts"] + 1


def test_the_examples_of_the_manual_run(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[3] / "docs/language_models.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in re.findall(r"```py\n(.*?)```", manual, re.S):
        exec(example, names)
    # Two negative name movers and a head that inhibits the subject, by Wang et al. (2023).
    assert set(names["largest"]) == {"head 10.7", "head 11.10", "head 8.10"}
