"""Each method must find a mechanism that was planted, and find none where there is none."""

import numpy as np
import pytest
from interpret.planted import CHUNKS, SOURCE, STATES, Automaton, Lookback, NGramVectors

import hcm
from hcm import interpret

DATA = interpret.Labelled.sample(SOURCE, 3000, seed=0)
PAIRS = interpret.minimal_pairs(DATA)
PREDICTING_UNITS = [i for i, (chunk, offset) in enumerate(STATES) if offset + 1 < len(chunk)]


def margin(finding):
    return finding.score - max(finding.controls.values())


@pytest.mark.parametrize("distant", [True, False])
def test_a_minimal_pair_differs_in_one_symbol_of_its_chunk(distant):
    pairs = interpret.minimal_pairs(DATA, distant=distant)
    rows, where = np.nonzero(pairs.intact != pairs.broken)
    assert rows.tolist() == list(range(256))
    assert np.all((where < 11) == distant)
    for context, step, target in zip(pairs.intact.tolist(), where, pairs.targets, strict=True):
        covered = (*context[step:], target)
        assert any(chunk[i:][: len(covered)] == covered for chunk in CHUNKS for i in range(3))


def test_behaviour_needs_memory_only_for_distant_pairs():
    forgetful = Automaton(remembers=False)
    assert interpret.behaviour(Automaton(), PAIRS)["preference"].score == 1
    assert interpret.behaviour(forgetful, PAIRS)["preference"].score == 0.5
    adjacent = interpret.minimal_pairs(DATA, distant=False)
    assert interpret.behaviour(forgetful, adjacent)["preference"].score > 0.9


@pytest.mark.parametrize("measure", ["occlusion", "gradient"])
def test_attribution_tells_the_chunk_from_the_recent_past(measure):
    found = interpret.attribution(Automaton(), DATA)[measure]
    assert found.score > 0.99 and margin(found) > 0.1
    for blind in (Automaton(remembers=False), NGramVectors(3, seed=0)):
        assert margin(interpret.attribution(blind, DATA)[measure]) < 0.03


def test_influence_finds_the_windows_that_share_a_table_row():
    loose = hcm.Hierarchy.from_chunks(
        dict.fromkeys(CHUNKS, 1) | {(symbol,): 5 for symbol in range(3, 7)} | {(0,): 1}
    )
    data, training = (interpret.Labelled.sample(loose, 4000, seed=seed) for seed in (0, 1))
    found, blind = (
        interpret.influence(NGramVectors(order), data, training=training, window=4)["top windows"]
        for order in (3, 1)
    )
    assert margin(found) > 0.1 and margin(blind) < 0.05
    cases = np.column_stack([found.details["inputs"][:, -3:], found.details["targets"]])
    padded = np.pad(found.details["windows"], ((0, 0), (2, 0)))  # as the table pads them
    runs = np.lib.stride_tricks.sliding_window_view(padded, 4, axis=1)
    shared = (runs == cases[:, None, None]).all(-1).any(-1)
    first = shared[np.arange(len(cases)), found.details["influence"].argmax(1)]
    assert first[shared.any(1)].mean() > 0.9


@pytest.mark.parametrize("measure", ["chunk", "offset"])
def test_a_probe_reads_only_a_layer_that_tracks_chunks(measure):
    found = interpret.probe(Automaton(), DATA, layer="scrambled")[measure]
    assert found.score > 0.95 and margin(found) > 0.2
    blind = interpret.probe(Automaton(remembers=False), DATA, layer="scrambled")[measure]
    assert margin(blind) < 0.02


def test_a_probe_is_scored_on_sequences_that_it_never_saw():
    noise = np.random.default_rng(0).integers(2, size=DATA.symbols.shape)
    data = interpret.Labelled(DATA.symbols[:6], noise[:6], DATA.offsets[:6])
    found = interpret.probe(NGramVectors(4, seed=0, width=200), data, layer="rows")["chunk"]
    assert found.score < 0.65  # 200 random features would fit the 192 labels that it did see


def test_the_lens_sees_the_answer_only_in_the_readouts_basis():
    assert interpret.lens(Automaton(), DATA, layer="memory")["accuracy"].score == 1
    assert margin(interpret.lens(Automaton(), DATA, layer="scrambled")["accuracy"]) < 0.02


def test_attention_tells_the_chunks_start_from_a_fixed_distance():
    found = interpret.attention(Lookback(), DATA, layer="pattern")["start"]
    assert found.details["head"] == 1 and found.score > 0.99 and margin(found) > 0.4
    fixed = interpret.attention(Lookback(distance=2), DATA, layer="pattern")["start"]
    assert margin(fixed) == pytest.approx(0, abs=1e-6)


def test_patching_finds_the_units_that_are_used():
    found = interpret.patching(Automaton(), PAIRS, layer="memory", share=0.2)
    assert found["last step"].score == pytest.approx(1) and margin(found["last step"]) > 0.8
    # The step before the last acts only through the layer's own recurrence.
    assert found["last step"].details["steps"][-2] == pytest.approx(1, abs=0.01)
    effects = found["top parts"].details["effects"]
    assert np.flatnonzero(np.abs(effects) > 1e-4).tolist() == PREDICTING_UNITS
    assert margin(found["top parts"]) > 0.2


def test_patching_finds_nothing_in_a_layer_that_encodes_chunks_but_is_not_used():
    assert interpret.probe(Automaton(), DATA, layer="bystander")["chunk"].score > 0.95
    for found in interpret.patching(Automaton(), PAIRS, layer="bystander").values():
        assert found.score == pytest.approx(0, abs=1e-5)


def test_patching_and_its_estimate_find_the_head():
    found = interpret.patching(Lookback(), PAIRS, layer="heads")
    assert found["top parts"].details["effects"] == pytest.approx([0, 1], abs=1e-5)
    assert found["estimate"].details["estimates"].argmax() == 1


def test_the_estimate_follows_the_effects_of_patching():
    found = interpret.patching(Automaton(), PAIRS, layer="scrambled")["estimate"]
    assert found.score > 0.95 and margin(found) > 0.05


def test_the_circuit_is_the_planted_one():
    found = interpret.circuit(Automaton(), PAIRS, layers=["memory", "bystander"], keep=0.99)["kept"]
    assert found.details["parts"] == {"memory": PREDICTING_UNITS, "bystander": []}
    assert found.score > 0.99 and margin(found) > 0.5
    heads = interpret.circuit(Lookback(), PAIRS, layers="heads")["kept"]
    assert heads.details["parts"] == {"heads": [1]}


def test_a_circuit_is_found_among_many_idle_parts():
    module = Automaton(idle=100)
    found = interpret.circuit(module, PAIRS, layers=["idle", "memory"], keep=0.99)["kept"]
    assert found.details["parts"] == {"idle": [], "memory": PREDICTING_UNITS}


def test_no_parts_are_blamed_for_a_behaviour_that_is_absent():
    with pytest.raises(interpret.TooFewCases, match="no behaviour to explain"):
        interpret.circuit(Automaton(remembers=False), PAIRS, layers="memory")
    with pytest.raises(interpret.TooFewCases, match="no behaviour to explain"):
        interpret.patching(Automaton(remembers=False), PAIRS, layer="memory")


def test_das_finds_a_variable_that_is_carried_forward():
    found = interpret.das(Automaton(), DATA, layers="memory")
    for measure in ("next", "later"):
        assert found[measure].score > 0.95 and margin(found[measure]) > 0.3


@pytest.mark.parametrize(("module", "layer"), [(Automaton(), "scrambled"), (Lookback(), "heads")])
def test_das_tells_a_variable_that_is_read_once_from_one_that_is_carried(module, layer):
    found = interpret.das(module, DATA, layers=layer)
    assert found["next"].score > 0.95 and margin(found["next"]) > 0.3
    assert margin(found["later"]) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(("remembers", "layer"), [(True, "bystander"), (False, "memory")])
def test_das_finds_no_variable_that_is_unused_or_absent(remembers, layer):
    found = interpret.das(Automaton(remembers), DATA, layers=layer, steps=20)
    assert [margin(found[name]) for name in ("next", "later")] == pytest.approx([0, 0], abs=1e-9)


def test_the_autoencoder_undoes_a_rotation_that_hides_the_chunks_from_single_units():
    found = interpret.sae(Automaton(), DATA, layer="scrambled")
    assert found["match"].score > 0.95 and found["match"].controls["raw units"] < 0.7
    assert found["match"].details["explained"] > 0.99
    assert margin(found["ablation"]) > 0.2


def test_the_autoencoder_finds_no_features_that_are_absent_and_no_use_of_idle_ones():
    blind = interpret.sae(Automaton(remembers=False), DATA, layer="scrambled")["match"]
    assert blind.score < 0.7 and margin(blind) < 0.02
    assert interpret.sae(Automaton(), DATA, layer="bystander", steps=50)["ablation"].score == 0


def test_hcm_reads_the_chunks_off_the_states():
    found = interpret.state_chunks(Automaton(), DATA, layer="scrambled")["spans"]
    assert found.score == 1 and set(found.details["chunks"]) == set(CHUNKS)
    assert found.controls["shuffled states"] < 0.02
    assert interpret.state_chunks(NGramVectors(6, seed=0), DATA, layer="rows")["spans"].score < 0.3


def test_states_that_only_echo_the_input_do_not_beat_the_input():
    echo = interpret.state_chunks(Automaton(remembers=False), DATA, layer="scrambled")["spans"]
    assert echo.score == echo.controls["input symbols"]
