"""An LSTM over frames, to compare the grid learners with."""

import math
from collections.abc import Mapping
from dataclasses import field
from typing import Any

import numpy as np
import torch
from torch import nn

from baselines.neural.tensors import evaluating, load_weights, log_probabilities, pack_tensors
from baselines.neural.trained import Trained
from hcm.core.alphabet import END
from hcm.core.errors import InputError, check_int
from hcm.grid.frames import as_frames, values_of
from hcm.grid.model import FrameModel
from hcm.training.data import SequenceDataModule
from hcm.training.recipe import with_options
from hcm.training.run import train

MAX_WEIGHTS = 100_000_000
MAX_ACTIVATIONS = 50_000_000  # in one training batch; a validation batch has four times as many


class FrameModule(nn.Module):
    """An LSTM carries the past, and a NADE (Larochelle and Murray 2011) reads out each frame.

    The readout predicts a cell from the LSTM's state and from the cells before it in the frame.
    Without the latter, the network would pay for each pixel of an image that it cannot foresee.
    Frames are (batch, time, sites) indices into the alphabet.
    """

    base: torch.Tensor  # the log frequency of each value at each site
    gain: torch.Tensor  # of each embedding: 0 for a site's commonest value

    def __init__(self, sites: int, values: int, units: int, layers: int) -> None:
        super().__init__()
        self.embedding = nn.Parameter(torch.randn(sites * values, units) / 2)
        self.lstm = nn.LSTM(units, units, layers, batch_first=True)
        self.context = nn.Linear(units, units)
        self.readout = nn.Parameter(torch.randn(sites, units, values) / units)
        self.register_buffer("base", torch.zeros(sites, values))
        self.register_buffer("gain", torch.ones(sites * values, 1))

    def calibrate(self, counts: torch.Tensor) -> None:
        """Start from the `counts` of each value at each site, with inputs of about unit size."""
        smooth = counts + 1 / counts.shape[1]
        self.base.copy_((smooth / smooth.sum(1, keepdim=True)).log())
        rare = torch.ones_like(counts).scatter(1, counts.argmax(1, keepdim=True), 0)
        per_frame = (rare * counts).sum() / counts[0].sum()
        self.gain.copy_(rare.reshape(-1, 1) / per_frame.clamp(min=1).sqrt())

    def cells(self, frames: torch.Tensor) -> torch.Tensor:
        """The embedding of each cell."""
        sites, values = self.base.shape
        rows = frames.clamp(min=0) + values * torch.arange(sites, device=frames.device)
        return nn.functional.embedding(rows, self.embedding * self.gain)

    def remember(self, frames: torch.Tensor, sums: torch.Tensor, state: Any) -> tuple[Any, Any]:
        """What `frames`, whose cells add up to `sums`, say about each next frame, and the state."""
        hidden, state = self.lstm(sums * (frames[..., :1] != END), state)
        return self.context(hidden), state

    def step(self, frames: torch.Tensor, state: Any = None) -> tuple[torch.Tensor, Any]:
        """The logits of the cells of all frames but the first, and the state before the last."""
        sums = self.cells(frames).cumsum(2)
        context, state = self.remember(frames[:, :-1], sums[:, :-1, -1], state)
        hidden = (nn.functional.pad(sums[:, 1:, :-1], (0, 0, 1, 0)) + context[:, :, None]).relu()
        return torch.einsum("btsu,suv->btsv", hidden, self.readout) + self.base, state

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """The logits of the frame after each input. The last is unseen, so it gets base rates."""
        last = self.base.expand(len(inputs), 1, -1, -1)
        return torch.cat([self.step(inputs)[0], last], dim=1)


@with_options
class FrameLSTM(Trained, FrameModel):
    """Predicts each cell from the earlier frames and from the cells before it in its own frame.

    It takes what `hcm.GridHCM` takes. The options are those of `LSTM`, counted in frames.
    """

    layers: int = 1
    units: int = 40
    learning_rate: float = 0.03
    weight_decay: float = 0.1
    window: int = 16
    batch_size: int = 8
    patience: int = 20
    refit: bool = False
    # It has none of these options.
    anneal: bool = field(default=False, init=False)
    budget: float | None = field(default=None, init=False)
    epochs: int | None = field(default=None, init=False)
    carry_state: bool = field(default=False, init=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.layers = check_int("layers", self.layers, 1, 100)
        self.units = check_int("units", self.units, 1, 8192)
        self.window = check_int("window", self.window, 2)

    @property
    def module(self) -> FrameModule:
        """The plain network."""
        self._fitted()
        return self._module

    def _tunable(self) -> dict[str, Any]:
        return {}

    def _network(self) -> nn.Module | None:
        return None if self._shape is None else self._module

    def _build(self) -> None:
        sites, values = math.prod(self._fitted()), len(self.alphabet)
        batch = self.batch_size * self.window * sites * (self.units + values)
        if 2 * sites * values * self.units > MAX_WEIGHTS or batch > MAX_ACTIVATIONS:
            raise InputError(
                f"frames of {sites:,} points with {values:,} values are too large for this "
                "network: use smaller frames, fewer values, or lower units, window or batch_size"
            )
        self._module, _ = self._seeded(lambda: FrameModule(sites, values, self.units, self.layers))

    def _prepare(self, data: Any, alphabet: Any, chosen: Mapping[str, Any]) -> np.ndarray:
        frames = self._adopt(data, alphabet)
        if len(frames) < 10:
            raise InputError(f"a network needs at least 10 frames to learn from, not {len(frames)}")
        self._build()
        codes = self._indices(frames)
        counts = [np.bincount(series, minlength=len(self.alphabet)) for series in codes[:-1].T]
        self._module.calibrate(torch.tensor(np.array(counts), dtype=torch.float32))
        return codes

    def _codes(self, data: Any, alphabet: Any) -> np.ndarray:
        frames = self._flat(as_frames(data))
        if not len(frames):
            raise InputError("there are no frames to learn from")
        if unknown := set(values_of(frames, alphabet)) - set(self.alphabet):
            raise InputError(
                f"a fitted FrameLSTM cannot add the value {min(unknown)}: declare it with "
                "alphabet= in the first fit, or start from a new model"
            )
        return self._indices(frames)

    def _indices(self, frames: np.ndarray) -> np.ndarray:
        """Into the alphabet, with a frame of END after the last."""
        codes = np.searchsorted(self.alphabet, frames).astype(np.int16)
        return np.concatenate([codes, np.full_like(codes[:1], END)])

    def _fit(self, frames: np.ndarray) -> None:
        data = SequenceDataModule(frames.reshape(-1, *self._fitted()), alphabet=self.alphabet)
        train(self, data, device=self.device)

    def _surprisal(self, frames: np.ndarray) -> np.ndarray:
        codes = np.concatenate(
            [np.full_like(frames[:1], END), np.searchsorted(self.alphabet, frames)]
        )
        block, state, nats = self.batch_size * self.window, None, []
        with evaluating(self._module) as device:
            for start in range(0, len(frames), block):
                piece = codes[start : start + block + 1]
                logits, state = self._module.step(torch.from_numpy(piece).to(device)[None], state)
                chosen = np.take_along_axis(log_probabilities(logits[0]), piece[1:, :, None], 2)
                nats.append(chosen.sum(axis=(1, 2)))
        return np.concatenate(nats) / -np.log(2)

    def _sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        module, state = self._module, None
        sites, values = module.base.shape
        codes = np.full((n + 1, sites), END)
        with evaluating(module) as device:
            cells = (module.embedding * module.gain).cpu().numpy().reshape(sites, values, -1)
            readout, base = module.readout.detach().cpu().numpy(), module.base.cpu().numpy()
            for t in range(n):
                last = torch.from_numpy(codes[t]).to(device)[None, None]
                context, state = module.remember(last, module.cells(last).sum(2), state)
                hidden = context[0, 0].cpu().numpy()
                for site, noisy in enumerate(base + rng.gumbel(size=base.shape)):
                    codes[t + 1, site] = np.argmax(np.maximum(hidden, 0) @ readout[site] + noisy)
                    hidden = hidden + cells[site, codes[t + 1, site]]
        return np.array(self.alphabet, np.int32)[codes[1:]]

    def _state(self) -> dict[str, Any]:
        return {"weights": pack_tensors(self.module.state_dict())}

    def _restore(self, state: dict[str, Any]) -> None:
        self._build()
        load_weights(self._module, state["weights"])
