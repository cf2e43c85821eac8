"""Every conclusion that a section draws can come out each way, on made-up cells."""

import pandas as pd
import pytest
from studies.made_up import ABOVE, BELOW, MIXED, cell, said

from hcm.studies.recordings.cohort.shared import classification_verdict
from hcm.studies.recordings.human.growth import growth_verdict
from hcm.studies.recordings.own_file.markov import caveat, verdict
from hcm.studies.recordings.words.scoring import Scores


@pytest.mark.parametrize(
    ("q", "explained_by", "answer", "rests_on"),
    [
        (0.01, "", "The data hold more than transitions.", None),
        (0.2, "transitions", "There is no sign", None),
        (0.2, "flicker", "There is no sign", "due to flicker"),
        (0.2, "durations", "There is no sign", "due to how long labels last"),
    ],
)
def test_more_than_transitions(q, explained_by, answer, rests_on):
    tested = {"chunk": list("abb"), "p": q, "q": q, "explained_by": explained_by}
    test = {"order": 1, "relearned": False, "chunks": [tested]}
    assert verdict(test).startswith(answer)
    assert rests_on in caveat(test) if rests_on else not caveat(test)


def cohort(members, **more):
    about = {"reading": "", "notes": [], "time_unit": "symbols", "reference": "A", "yardsticks": []}
    return about | {"members": [member | {"duration": 100} for member in members]} | more


def shared_lexicon(p, differs=None):
    effect = {
        "chunk": [["a"]],
        "q": [p],
        "contrast": ["B − A"],
        "effect": [2],
        "low": [1],
        "high": [3],
    }
    comparison = {"p": p, "effects": effect, "differs": differs}
    members = [{"subject": str(i), "group": "BA"[i % 2]} for i in range(5)]
    settings = {"study.group": "state", "study.paired": False}
    return [cell("hcm", cohort(members, comparison=comparison, lexicon={"chunks": []}), settings)]


@pytest.mark.parametrize(
    ("p", "differs", "answer"),
    [
        (0.01, ["durations"], "The groups differ (p = 0.01), in how long symbols last. The rate"),
        (0.3, [], "There is no evidence that the groups differ (p = 0.3)."),
    ],
)
def test_whether_groups_differ_in_a_shared_lexicon(p, differs, answer):
    text = said("cohort", shared_lexicon(p, differs), "subjects")
    assert text.startswith(f"5 subjects, in the groups A (2) and B (3). {answer}")
    assert text.endswith("“a”: B − A is 2 (1 to 3) per 1,000 symbols.") == (p < 0.05)


@pytest.mark.parametrize(("gain", "answer"), [(0.2, "Yes"), (-0.2, "No,"), (0.05, "There is no")])
def test_whether_chunks_tell_groups_apart_better(gain, answer):
    table = {"features": ["chunks", "symbols and transitions"], "accuracy": 0.5, "chance": 0.5}
    table |= {"gain_low": [0, gain - 0.1], "gain_high": [0, gain + 0.1]}
    assert classification_verdict(pd.DataFrame(table)).startswith(answer)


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
    [(ABOVE, "HCM", "beats all"), (BELOW, "N-gram", "beats all"), (MIXED, "HCM", "from N-gram")],
)
def test_the_best_model_of_a_cohort(lead, best, test):
    text = said("cohort", own_lexicons(lead, 0), "fewest bits")
    assert f"{best} has the fewest" in text and test in text


@pytest.mark.parametrize(("effect", "answer"), [(1, "The groups differ"), (0, "no evidence")])
def test_whether_groups_differ_in_their_own_lexicons(effect, answer):
    assert answer in said("cohort", own_lexicons(ABOVE, effect), "one permutation test")


def watcher(model, rhos, beta=20, gain=50):
    """`gain` is by how much its surprisal lowers the BIC of the covariates."""
    fit = {"settings": "configured", "adjusted_bic": -gain - sum(rhos), "covariates_bic": 0}
    fit |= {"adjusted_beta": beta, "adjusted_beta_low": beta - 5, "adjusted_beta_high": beta + 5}
    people = [{"settings": "configured", "participant": i, "rho": r} for i, r in enumerate(rhos)]
    return cell(model, {"rows": [fit], "participants": people})


@pytest.mark.parametrize(
    ("lead", "best", "test"),
    [(ABOVE, "GRU", "beats all"), (BELOW, "LSTM", "beats all"), (MIXED, "GRU", "told from LSTM")],
)
def test_the_best_predictor_of_reaction_times(lead, best, test):
    text = said("human", [watcher("gru", lead), watcher("rnn", 0 * lead)], "correlates best")
    assert f"surprisal of {best}." in text and test in text and f"BIC is that of {best}." in text


@pytest.mark.parametrize(("beta", "gain"), [(-20, 50), (2, 50), (20, -5)])
def test_no_model_is_the_best_unless_it_explains_reaction_times(beta, gain):
    cells = [watcher("hcm", ABOVE, beta, gain), watcher("rnn", 0 * ABOVE, beta, gain)]
    text = said("human", cells, "participants")
    assert text.startswith("No model's") and ("predictable trials" in text) == (beta < 0)
    cells[1] = watcher("rnn", 0 * ABOVE)
    assert "surprisal of LSTM. No other" in said("human", cells, "participants")


@pytest.mark.parametrize(
    ("gains", "answer"), [(ABOVE, "chunks grow,"), (BELOW, "shrink"), (MIXED, "no evidence")]
)
def test_whether_given_chunks_grow_is_judged_without_practice(gains, answer):
    frame = pd.DataFrame(
        {"participant": i, "trial": t, "people_size": t, "beyond_practice": 2 + gain * t / 100}
        for i, gain in enumerate(gains)
        for t in (100, 200)
    )
    assert answer in growth_verdict(frame.assign(variant="hcm"))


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
