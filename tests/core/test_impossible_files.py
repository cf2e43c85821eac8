"""Files whose checksum is true, and whose numbers are not."""

import copy

import numpy as np
import pytest

import baselines
import hcm
from hcm.core.persistence import FORMAT, VERSION, from_document, to_document
from hcm.core.storage import pack_array, seal, unpack_array, unseal

TEXT = "abcabdabcabcabd" * 6 + "ab"
MODELS = [hcm.RationalHCM(), hcm.OnlineHCM(), hcm.OnlineHCM(context=True), baselines.BPE()]
MODELS += [baselines.NGram(order=3), baselines.NGram(order=2, decay=0.9), baselines.PARSER()]
MODELS += [baselines.HMM(states=2, restarts=1), baselines.PPM(order=3)]


def places(node, path=()):
    """The path to each number and packed array. Of a long list, the first and the last."""
    if isinstance(node, int | float) or (isinstance(node, dict) and "base64" in node):
        yield path
    elif isinstance(node, dict | list):
        keys = node if isinstance(node, dict) else range(len(node))
        for key in [0, -1] if isinstance(node, list) and len(node) > 10 else keys:
            yield from places(node[key], (*path, key))


def edited(model, path, value):
    node = body = copy.deepcopy(unseal(FORMAT, VERSION, to_document(model), "the file"))
    for key in path[:-1]:
        node = node[key]
    if isinstance(node[path[-1]], dict):
        array = unpack_array(node[path[-1]]).astype(float)
        array.flat[-1] = value
        value = pack_array(array)
    node[path[-1]] = value
    return from_document(seal(FORMAT, VERSION, body), "the file")


@pytest.mark.filterwarnings("ignore:invalid value:RuntimeWarning")
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_an_edited_file_is_refused_or_gives_distributions(model):
    model.fit(TEXT)
    for path in places(to_document(model)["state"], ("state",)):
        for value in (-3, 0, 70, np.nan):
            try:
                loaded = edited(model, path, value)
            except hcm.InputError as error:
                is_later = path[-1] == "version" and value == 70
                assert ("a later release" if is_later else "the file is damaged") in str(error)
                continue
            rows = loaded.predict_proba("abcabdd")
            assert rows.min() > 0 and rows.sum(axis=1) == pytest.approx(1), (path, value)
            assert all(chunk.count >= 0 for chunk in getattr(loaded, "chunks", ())), (path, value)
            if hasattr(loaded, "observe"):
                bits = loaded.observe(TEXT[:20])
                assert np.isfinite(bits).all() and bits.min() >= 0, (path, value)


@pytest.mark.parametrize("value", [-1, np.nan])
@pytest.mark.parametrize(
    ("model", "path"),
    [
        (hcm.RationalHCM(), ("state", "chunks", 0, "count")),
        (hcm.OnlineHCM(), ("state", "memory", "nodes", "count", 1)),
        (hcm.OnlineHCM(), ("state", "memory", "tally", "scale", 0)),
        (baselines.NGram(), ("state", "smoothing", 0, 1)),
        (baselines.NGram(), ("state", "columns", 3)),
        (baselines.PARSER(), ("state", "atom_uses", 0)),
        (baselines.PARSER(), ("state", "units", 0, 1)),
    ],
)
def test_impossible_counts_and_scales_are_refused(model, path, value):
    with pytest.raises(hcm.InputError, match="damaged"):
        edited(model.fit(TEXT), path, value)


def test_a_negative_length_of_the_stream_is_refused():
    with pytest.raises(hcm.InputError, match="damaged"):
        edited(hcm.OnlineHCM().partial_fit(TEXT), ("seen_while_open",), -5)


@pytest.mark.parametrize("decay", [0.01, 0.9, 0.999, 1])
def test_rounding_in_a_long_stream_is_not_taken_for_damage(decay):
    blocks = np.reshape(hcm.Hierarchy.random(8, seed=0).sample(60_000, seed=0), (6, -1))
    for model in (hcm.OnlineHCM(decay=decay, context=True), baselines.NGram(order=3, decay=decay)):
        for block in blocks:
            document = to_document(model.partial_fit(block))
            assert to_document(from_document(document, "the file")) == document
