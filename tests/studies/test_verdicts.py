"""Every conclusion that a section draws can come out each way, on made-up cells.

Those of fmri and interpret, and the paper's claims on convergence, are tested with their studies.
"""

from itertools import islice, product

import numpy as np
import pandas as pd
import pytest

from hcm.report.blocks import Table, Text
from hcm.results.cell import Cell
from hcm.results.parts import Part
from hcm.studies import sections
from hcm.studies.prediction.benchmark.differences import paired_differences
from hcm.studies.recordings.own_file.markov import markov_blocks
from hcm.studies.recordings.words.result import Scores

# Paired differences on six replicates.
ABOVE = np.array([0.9, 1.0, 1.1] * 2) / 10
BELOW, MIXED = -ABOVE, ABOVE * [1, -1, 1, -1, 1, -0.5]


def cell(model, result, settings=(), **axes):
    named = {"study": "", "protocol": 1, "model": model, "label": model, "inputs": {}}
    parts = {"model": Part(name=model)}
    return Cell(**named, settings=dict(settings), axes=axes, parts=parts, result=result)


def said(study, cells, about):
    """The first text with the words `about`. The blocks after it are never made."""
    blocks = sections.blocks_of(study, cells)
    return next(block.text for block in blocks if isinstance(block, Text) and about in block.text)


def table(study, cells, name):
    blocks = sections.blocks_of(study, cells)
    return next(block.frame for block in blocks if isinstance(block, Table) and block.name == name)


def scored(method, measure, score, controls):
    named = {"method": method, "component": "resid 0", "measure": measure, "score": score}
    return [named | {"control_name": name, "control": value} for name, value in controls.items()]


@pytest.mark.parametrize(("lead", "better"), [(ABOVE, "a"), (BELOW, "b"), (MIXED, "undecided")])
def test_the_better_of_two_models(lead, better):
    frame = pd.DataFrame(
        {"variant": name, "length": 9, "depth": 3, "graph": g, "excess_bits": v, "kl_paper": v}
        for name, values in {"a": 0 * lead, "b": lead}.items()
        for g, v in enumerate(values)
    )
    assert set(paired_differences(frame).better) == {better}


@pytest.mark.parametrize(("memory", "bits", "first"), [(True, 0.1, "ppm"), (False, 0.3, "rnn")])
def test_the_order_of_models_and_who_learns_from_the_test(memory, bits, first):
    def run(model, memory, bits):
        row = {"excess_bits": bits, "parameters": 1, "fit_cpu_seconds": 1}
        return cell(model, {"rows": [row]}, {"model.memory": memory}, depth=3, length=9, graph=0)

    cells = [run("rnn", 1000, 0.2), run("ppm", memory, bits)]
    cells[1].parts["model"].name = "PPM"
    _, order, following = islice(sections.blocks_of("benchmark", cells), 3)
    assert f"best first: {first} " in order.text
    assert isinstance(following, Text) == memory
    assert not memory or following.text.startswith("ppm can also learn")


@pytest.mark.parametrize(
    ("chunk", "q", "answer", "repeats"),
    [
        ("abc", 0.01, "The data hold more than transitions.", False),
        ("abb", 0.01, "The data hold more than transitions.", True),
        ("abb", 0.2, "There is no sign", False),
    ],
)
def test_more_than_transitions(chunk, q, answer, repeats):
    tested = {"chunk": list(chunk), "observed": 9, "expected": 3, "p": q, "q": q}
    text = next(markov_blocks({"order": 1, "relearned": False, "chunks": [tested]}, "", "hcm")).text
    assert text.startswith(answer) and ("repeat a symbol" in text) == repeats


@pytest.mark.parametrize(("copied", "warned"), [(50, True), (1, False)])
def test_copies_in_a_users_file(copied, warned):
    row = dict.fromkeys(["length", "bits", "chunks", "parameters", "fit_seconds", "checkpoint"], 1)
    result = {"rows": [row], "reading": "", "held_out": 100, "copied": copied, "unigram_bits": 2}
    *_, following = islice(sections.blocks_of("benchmark", [cell("hcm", result)]), 3)
    assert (isinstance(following, Text) and "50% of the held-out" in following.text) == warned


def cohort(members, **more):
    about = {"reading": "", "notes": [], "time_unit": "symbols", "reference": "A", "yardsticks": []}
    return about | {"members": [member | {"duration": 100} for member in members]} | more


def shared_lexicon(p, gain):
    effect = {"chunk": [["a"]], "contrast": ["B − A"], "p": [p], "q": [p]}
    effect |= {name: [1.0] for name in ("effect", "low", "high", "mean A", "mean B")}
    classification = {"features": ["chunks", "symbols and transitions"], "count": [1, 1]}
    classification |= {name: [0.5, 0.5] for name in ("accuracy", "low", "high", "chance")}
    classification |= {"gain": [0, gain], "gain_low": [0, gain - 0.1], "gain_high": [0, gain + 0.1]}
    result = cohort(
        [{"subject": str(i), "group": "AB"[i % 2]} for i in range(4)],
        rows=[{"chunks": 0}],
        lexicon={"chunks": [{"symbols": ["a"]}], "counts": [[1], [2], [3], [4]]},
        comparison={"p": p, "effects": effect, "classification": classification, "notes": []},
    )
    return [cell("hcm", result, {"study.paired": False})]


@pytest.mark.parametrize(
    ("p", "answer", "count"), [(0.01, "The groups differ", 1), (0.3, "There is no evidence", 0)]
)
def test_whether_groups_differ_in_a_shared_lexicon(p, answer, count):
    text = said("cohort", shared_lexicon(p, 0), "one test over all chunks")
    assert text.startswith(answer) and f"a difference in {count} of them" in text


@pytest.mark.parametrize(("gain", "answer"), [(0.2, "Yes"), (-0.2, "No,"), (0.05, "There is no")])
def test_whether_chunks_tell_groups_apart_better(gain, answer):
    assert said("cohort", shared_lexicon(0.01, gain), "accuracy").startswith(answer)


def own_lexicons(lead, effect):
    settings, cells = {"study.group": "state", "study.paired": False}, []
    for i, gap in enumerate([*lead, *lead]):
        bits = 2 + i // 2 / 100 + effect * (i % 2)
        result = cohort([{"subject": str(i), "group": "AB"[i % 2], "bits": bits}])
        result |= {"rows": [{"bits": bits}], "yardsticks": [{"model": "ngram", "bits": bits + gap}]}
        cells.append(cell("hcm", result, settings, subject=str(i)))
    return cells


@pytest.mark.parametrize(
    ("lead", "best", "test"),
    [(ABOVE, "hcm", "beats all"), (BELOW, "ngram", "beats all"), (MIXED, "hcm", "told from ngram")],
)
def test_the_best_model_of_a_cohort(lead, best, test):
    text = said("cohort", own_lexicons(lead, 0), "fewest bits")
    assert f"{best} has the fewest" in text and test in text


@pytest.mark.parametrize(("effect", "answer"), [(1, "The groups differ"), (0, "no evidence")])
def test_whether_groups_differ_in_their_own_lexicons(effect, answer):
    assert answer in said("cohort", own_lexicons(ABOVE, effect), "one permutation test")


@pytest.mark.parametrize(
    ("lead", "best", "test"),
    [(ABOVE, "hcm", "beats all"), (BELOW, "rnn", "beats all"), (MIXED, "hcm", "told from: rnn")],
)
def test_the_best_predictor_of_reaction_times(lead, best, test):
    def run(model, rhos):
        fit = {"settings": "configured", "bic_ml": -sum(rhos), "adjusted_bic": sum(rhos)}
        people = [
            {"settings": "configured", "participant": i, "rho": r} for i, r in enumerate(rhos)
        ]
        return cell(model, {"rows": [fit], "participants": people, "ledger": {}, "notes": []})

    text = said("human", [run("hcm", lead), run("rnn", 0 * lead)], "highest mean")
    assert f"ρ is that of {best} " in text and test in text
    assert f"BIC is that of {best}," in text and not text.endswith(f"{best}.")


@pytest.mark.parametrize(
    ("gains", "effect"), [(ABOVE, "helps"), (BELOW, "hinders"), (MIXED, "no clear effect")]
)
@pytest.mark.parametrize(("key", "name"), [("rows", "gains"), ("authors", "authors_gains")])
def test_what_the_past_does_to_transfer(gains, effect, key, name):
    row = {"environment": "next", "length": 50, "naive": 1, "given": 1}
    cells = [
        cell("rnn", {key: [row | {"gain": gain}]}, {"study.first_length": 9}, graph=graph)
        for graph, gain in enumerate(gains)
    ]
    found = table("transfer", cells, name).iloc[0]
    assert found["at first, the past"] == found["on average, the past"] == effect


@pytest.mark.parametrize(
    ("lead", "best", "sure"), [(ABOVE, "a", True), (BELOW, "b", True), (MIXED, "a", False)]
)
def test_the_shortest_code_of_images(lead, best, sure):
    row = {"excess_bits": 0, "independent_bits": 9, "fit_cpu_seconds": 1}
    settings = {"study.frames": 9, "study.frequent": 2}
    cells = [
        cell(model, {"rows": [row | {"bits": bits}]}, settings, hierarchy="paper", graph=graph)
        for model, values in {"a": 0 * lead, "b": lead}.items()
        for graph, bits in enumerate(values)
    ]
    text = said("visual", cells, "shortest code")
    assert text.startswith(f"{best} has") and ("not significant" not in text) == sure


@pytest.mark.parametrize(("loss", "best"), [(0.1, "b"), (0.3, "a")])
def test_the_winner_on_video_real_data_and_words(loss, best):
    video, real, words = [], [], []
    for model, bits in {"a": 0.2, "b": loss}.items():
        row = {"bits": bits, "length": 9, "fit_cpu_seconds": 1, "chunks": 1}
        video.append(cell(model, {"rows": [row], "reading": "", "replayed": False}, scene="s"))
        real.append(cell(model, {"rows": [row], "held_out": 9}, dataset="file"))
        chance = dict.fromkeys(Scores.__annotations__, 0.1)
        cuts = [chance | {"units": "parse", "token_f": 1 - bits}]
        cuts.append(chance | {"units": "told", "token_f": 0.99})  # which knows too much to win
        size = {"utterances": 1, "words": 1, "symbols": 1}
        words.append(cell(model, {"rows": cuts, "random": chance, "size": size}, corpus="file"))
    assert said("video", video, "shortest code").startswith(f"{best} has")
    assert f"per symbol: {best} (" in said("real", real, "Fewest bits")
    assert f"here is {best}, parse" in said("words", words, "the best model")


@pytest.mark.parametrize(("gap", "count"), [(0.1, 2), (0.3, 0)])
def test_what_chunks_add_on_automata(gap, count):
    gaps = {"hcm_compressive": gap, "hcm_no_chunks": 0.2}
    cells = [
        cell(model, {"rows": [{"gap": gaps[model], "fit_cpu_seconds": 1}]}, problem=problem)
        for model, problem in product(gaps, (1, 7))
    ]
    assert f"on {count} of 2 problems" in said("automata", cells, "What chunks add")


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
