"""Every conclusion that a section draws can come out each way, on made-up cells."""

from itertools import islice

import pytest
from studies.made_up import ABOVE, BELOW, MIXED, cell, said

from hcm.report.blocks import Text
from hcm.studies import sections
from hcm.studies.recordings.own_file.markov import markov_blocks
from hcm.studies.recordings.words.scoring import Scores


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


@pytest.mark.parametrize(("loss", "best"), [(0.1, "b"), (0.3, "a")])
def test_the_winner_on_words(loss, best):
    words = []
    for model, bits in {"a": 0.2, "b": loss}.items():
        chance = dict.fromkeys(Scores.__annotations__, 0.1)
        cuts = [chance | {"units": "parse", "token_f": 1 - bits}]
        cuts.append(chance | {"units": "told", "token_f": 0.99})  # which knows too much to win
        size = {"utterances": 1, "words": 1, "symbols": 1}
        words.append(cell(model, {"rows": cuts, "random": chance, "size": size}, corpus="file"))
    assert f"here is {best}, parse" in said("words", words, "the best model")
