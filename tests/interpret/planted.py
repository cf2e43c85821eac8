"""Networks whose weights are set by hand, so that their mechanisms are known."""

import torch
from torch import nn

import hcm

CHUNKS = [(1, 3, 4, 5), (2, 3, 4, 6), (7, 3, 5)]
SOURCE = hcm.Hierarchy.from_chunks(dict.fromkeys([*CHUNKS, (0,), (3,), (4,), (5,), (6,)], 1))
SYMBOLS = 8
STATES = [(chunk, offset) for chunk in CHUNKS for offset in range(len(chunk))]
UNITS = len(STATES) + SYMBOLS


def one_hot():
    return nn.Embedding.from_pretrained(torch.eye(SYMBOLS), freeze=False)


def readout():
    """Unit i, which stands for `STATES[i]`, votes for the next symbol of its chunk."""
    layer = nn.Linear(UNITS, SYMBOLS, bias=False)
    layer.weight.data.zero_()
    for unit, (chunk, offset) in enumerate(STATES):
        if offset + 1 < len(chunk):
            layer.weight.data[chunk[offset + 1], unit] = 6
    return layer


def state_machine(remembers):
    layer = nn.RNN(SYMBOLS, UNITS, nonlinearity="relu", batch_first=True)
    for weight in layer.parameters():
        weight.data.zero_()
    layer.weight_ih_l0.data[len(STATES) :] = torch.eye(SYMBOLS)
    for unit, (chunk, offset) in enumerate(STATES):
        layer.weight_ih_l0.data[unit, chunk[offset]] = 1
        if offset and remembers:
            layer.weight_hh_l0.data[unit, unit - 1], layer.bias_hh_l0.data[unit] = 1, -1
    return layer


class Automaton(nn.Module):
    """Unit i of `memory` fires in `STATES[i]`: its symbol came, and unit i - 1 had just fired.

    The other units copy the input, and feed nothing. `bystander` always tracks the chunks, and
    feeds nothing either; nor does `idle`. `scrambled` is `memory` rotated, on its way to the
    readout. Unless it `remembers`, `memory` sees only the current symbol.
    """

    def __init__(self, remembers=True, idle=1):
        super().__init__()
        self.embedding, self.readout = one_hot(), readout()
        self.memory, self.bystander = state_machine(remembers), state_machine(True)
        self.idle, self.scrambled = nn.Linear(SYMBOLS, idle), nn.Linear(UNITS, UNITS)
        draw = torch.randn(UNITS, UNITS, generator=torch.Generator().manual_seed(0))
        self.scrambled.weight.data = torch.linalg.qr(draw).Q
        self.scrambled.bias.data.zero_()

    def forward(self, inputs):
        vectors = self.embedding(inputs)
        self.bystander(vectors)
        self.idle(vectors)
        mixed = self.scrambled(self.memory(vectors)[0])
        return self.readout(mixed @ self.scrambled.weight)


class Lookback(nn.Module):
    """Head 1 fetches the latest symbol that begins a chunk, and `lookup` joins it to the input.

    Head 0 looks one step back, and feeds nothing. With `distance`, head 1 looks that far back.
    """

    def __init__(self, distance=None):
        super().__init__()
        self.embedding, self.readout, self.distance = one_hot(), readout(), distance
        self.pattern, self.heads = nn.Softmax(-1), nn.Identity()
        self.join, self.lookup = nn.Linear(2 * SYMBOLS, UNITS), nn.ReLU()
        self.join.weight.data.zero_()
        self.join.bias.data.fill_(-1)
        for unit, (chunk, offset) in enumerate(STATES):
            self.join.weight.data[unit, [chunk[offset], SYMBOLS + chunk[0]]] = 1

    def forward(self, inputs):
        vectors, steps = self.embedding(inputs), torch.arange(inputs.shape[1])
        back = (steps[:, None] - steps).expand(len(inputs), -1, -1)
        begins = torch.isin(inputs, torch.tensor([chunk[0] for chunk in CHUNKS]))[:, None]
        second = 100 * begins - back if self.distance is None else -(back - self.distance).abs()
        scores = 20.0 * torch.stack([-(back - 1).abs(), second], dim=1)
        pattern = self.pattern(scores.masked_fill(back[:, None] < 0, -torch.inf))
        fetched = self.heads((pattern @ vectors[:, None]).transpose(1, 2))[:, :, 1]
        return self.readout(self.lookup(self.join(torch.cat([vectors, fetched], dim=-1))))


class NGramVectors(nn.Module):
    """A vector for each run of `order` symbols, so that only like contexts share weights.

    The vectors are zero, or random if there is a `seed`. Their first entries are the logits.
    """

    def __init__(self, order, seed=None, width=SYMBOLS):
        super().__init__()
        vectors = torch.zeros(SYMBOLS**order, width)
        if seed is not None:
            vectors.normal_(generator=torch.Generator().manual_seed(seed))
        self.order, self.rows = order, nn.Embedding.from_pretrained(vectors)

    def forward(self, inputs):
        runs = nn.functional.pad(inputs, (self.order - 1, 0)).unfold(1, self.order, 1)
        return self.rows(runs @ SYMBOLS ** torch.arange(self.order))[..., :SYMBOLS]
