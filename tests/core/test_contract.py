from functools import partial

import pytest

import baselines
import hcm

NETWORKS = [baselines.LSTM, baselines.GRU, baselines.ElmanRNN, baselines.Transformer]
OTHERS = [hcm.RationalHCM, hcm.OnlineHCM, hcm.CompressiveHCM, hcm.Hierarchy]
OTHERS += [baselines.NGram, baselines.HMM, baselines.BPE, baselines.PARSER, baselines.PPM]


@pytest.mark.parametrize("model_class", OTHERS)
def test_models_keep_the_contract(model_class):
    hcm.check_model(model_class)


@pytest.mark.parametrize("network", NETWORKS)
def test_networks_keep_the_contract(network):
    hcm.check_model(partial(network, max_steps=8, units=12, dropout=0.1, update_every=8))


def test_importing_loads_nothing_heavy(python):
    code = """
import sys, hcm, baselines
[getattr(hcm, name) for name in hcm.__all__ if name != "read"]
baselines.NGram().fit("abab").surprisal("ab")
heavy = ("torch", "lightning", "hydra", "wandb", "pandas", "sklearn")
print([name for name in heavy if name in sys.modules])
hcm.read
print([name for name in heavy if name in sys.modules])
"""
    assert python("-c", code).stdout == "[]\n['pandas']\n"
