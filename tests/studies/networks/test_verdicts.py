"""Every conclusion that a section draws can come out each way, on made-up cells."""

import pytest
from studies.made_up import cell, said, scored, table


@pytest.mark.parametrize(
    ("last", "answer"),
    [([0, 2, 2], "From layer 1 on"), ([2, 0, 2], "From layer 2 on"), ([0, 2, 0], "no more than")],
)
def test_where_the_year_moves_to_the_last_token(last, answer):
    result = {"rows": [], "maps": {"resid": [[-1, 0, -effect] for effect in last]}}
    assert answer in said("greater_than", [cell("gpt2", result, stage="positions")], "the year is")


@pytest.mark.parametrize(
    ("score", "answer"),
    [(0.9, "The states beat every control."), (0.5, "no better than the tokens alone.")],
)
def test_whether_chunks_of_states_match_words(score, answer):
    controls = {"tokens alone": 0.5, "untrained model": 0.1, "shuffled states": 0.1}
    measures = ("chunks that recur", "new text covered", "words", "phrases")
    result = {
        "rows": [row for each in measures for row in scored("state_chunks", each, score, controls)],
        "learned": dict.fromkeys(["states", *controls], 1),
        "layer": "resid 0",
        "tokens": 9,
        "chunks": [],
    }
    assert said("lm_chunks", [cell("pythia", result, stage="chunks")], "F-score").count(answer) == 2


@pytest.mark.parametrize(("change", "as_far"), [(0.5, 0), (-0.5, 2)])
def test_whether_steering_goes_further_than_random_features(change, as_far):
    controls = {"random parts": 0, "no parts": 0}
    rows = scored("attribution_patching", "agreement", 1, controls)
    rows += scored("circuit", "kept", 1, controls) + scored("circuit", "lost", 1, controls)
    doses = [
        {"strength": s, "before": [0, 0], "after": [s * change] * 2, "draws": [-0.1, 0.1]}
        for s in (-2, 2)
    ]
    cells = [cell("pythia", {"rows": rows, "features": [], "doses": doses}, stage="NP/Z")]
    assert said("garden_path", cells, "go as far").count(f"{as_far} of 2 draws") == 2


def test_each_model_of_a_sweep_goes_by_its_own_name():
    cells = []
    for name, memory in (("a/one", 1), ("b/two", 2)):
        result = {"rows": scored("lens", "", 1, {"corrupted": 0})}
        cells.append(cell("pythia", result, {"model.name": name}, stage="other"))
        cells[-1].label = f"pythia (name={name}, memory={memory})"
    rows = table("facts", cells, "rows")
    assert rows["model"].tolist() == ["a/one", "b/two"]
    assert rows["variant"].tolist() == ["a/one (memory=1)", "b/two (memory=2)"]
