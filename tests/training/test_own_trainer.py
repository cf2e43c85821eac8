"""Our models in the user's Trainer."""

import lightning
import numpy as np
import pytest
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.tuner import Tuner

import baselines
import hcm
from hcm.training import SequenceDataModule, as_lightning
from hcm.training.run import train

DATA = "ABCDABCABCDDABCD" * 20
pytestmark = pytest.mark.filterwarnings("ignore:::lightning")


def trainer(**options):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    quiet["enable_checkpointing"] = "callbacks" in options
    return lightning.Trainer(**{"accelerator": "cpu", "devices": 1} | quiet | options)


def small(**options):
    return baselines.LSTM(**{"layers": 1, "units": 16, "window": 8, "max_steps": 30} | options)


def test_a_fitted_network_is_trained_further():
    model = small(learning_rate=0.05).fit(DATA, alphabet="DCBAE")
    before = model.score(DATA)
    model.learning_rate = 0.001
    trainer(max_steps=2).fit(as_lightning(model), datamodule=SequenceDataModule(DATA))
    assert model.alphabet == tuple("DCBAE")
    assert 0 < abs(model.score(DATA) - before) < 0.05 and before > -1
    with pytest.raises(hcm.InputError, match="cannot add the symbol 'Z'"):
        trainer(max_steps=2).fit(as_lightning(model), datamodule=SequenceDataModule("ABZ"))


@pytest.mark.parametrize("limit", [{"max_steps": 5}, {"patience": 1}, {"epochs": 1}])
def test_the_trainer_alone_says_when_to_stop(limit):
    noise, own = np.random.default_rng(0).integers(4, size=100), trainer(max_steps=60)
    own.fit(as_lightning(small(**{"max_steps": 1000} | limit)), SequenceDataModule(noise))
    assert own.global_step == 60


def test_a_fitted_network_of_frames_is_trained_further():
    frames = np.tile(np.eye(3, dtype=int), (8, 1))
    model = baselines.FrameLSTM(max_steps=20, window=4).fit(frames)
    before, model.learning_rate = model.score(frames), 1e-4
    trainer(max_steps=2).fit(as_lightning(model), datamodule=SequenceDataModule(frames))
    assert 0 < abs(model.score(frames) - before) < 0.05 and before > -1


def test_validate_gives_the_loss_that_ended_the_fit():
    model, data = small(refit=False), SequenceDataModule(DATA)
    bits = train(model, data).validation_bits
    found = trainer().validate(as_lightning(model), datamodule=data, verbose=False)
    assert found == [{"validation_bits": pytest.approx(bits)}]


@pytest.mark.parametrize("make", [lambda: small(validation=0), hcm.RationalHCM])
def test_test_scores_all_the_data_as_does_validate_if_none_is_held_out(make):
    model, data = make().fit(DATA), SequenceDataModule([list("ABCD"), list("DDA")])
    bits = pytest.approx(-model.score(data.data))
    assert trainer().test(as_lightning(model), data, verbose=False) == [{"test_bits": bits}]
    assert trainer().validate(as_lightning(model), data, verbose=False) == [
        {"validation_bits": bits}
    ]


def test_an_unfitted_network_is_not_validated():
    with pytest.raises(hcm.InputError, match="not fitted"):
        trainer().validate(as_lightning(small()), SequenceDataModule(DATA))


def test_lr_find_runs_to_its_end_and_sets_the_rate(tmp_path):
    model, data = small(), SequenceDataModule(DATA)
    module, own = as_lightning(model), trainer(max_epochs=3, default_root_dir=tmp_path)
    found = Tuner(own).lr_find(module, datamodule=data, num_training=60, min_lr=1e-5)
    assert len(found.results["lr"]) == 60
    assert model.learning_rate == found.suggestion() != small().learning_rate
    own.fit(module, datamodule=data)
    twin = small(learning_rate=model.learning_rate)
    trainer(max_epochs=3).fit(as_lightning(twin), datamodule=data)
    assert model.score(DATA) == twin.score(DATA)


def test_a_checkpoint_of_lightnings_resumes_to_the_same_numbers(tmp_path):
    whole, resumed = small(anneal=True), small(anneal=True)
    saver = ModelCheckpoint(tmp_path, "{epoch}", save_top_k=-1)
    trainer(max_epochs=5, callbacks=[saver]).fit(as_lightning(whole), SequenceDataModule(DATA))
    trainer(max_epochs=5).fit(
        as_lightning(resumed), SequenceDataModule(DATA), ckpt_path=tmp_path / "epoch=1.ckpt"
    )
    assert resumed.score(DATA) == whole.score(DATA)
