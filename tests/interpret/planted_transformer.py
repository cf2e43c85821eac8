"""A transformer whose weights are set by hand, with the adapter that a new architecture needs.

After "... SUBJECT is", it answers with the subject's attribute:

- mlp 0 looks the attribute up, at the subject. It saturates: its slope there is 0.
- head 1.0 fetches the attribute to the later tokens.
- mlp 2 turns what was fetched into a vote for the answer.
- head 2.1 also fetches the attribute, and casts a weaker vote itself.

The other heads copy the subject into units that nothing reads, and mlp 1 writes nothing. The first
block takes in the subject's units alone, so that noise in the others has no effect.
"""

from types import SimpleNamespace

import torch
from interpret.tiny import tokenizer_of
from torch import nn

from hcm import interpret

FACTS = {" ant": " red", " bee": " blue", " cat": " green", " dog": " pink"}
TEXT = "That is so. He said yes. the big" + "".join(s + a for s, a in FACTS.items())
TOKENIZER = tokenizer_of(TEXT)
SUBJECTS, ANSWERS = (TOKENIZER.encode("".join(side)) for side in (FACTS, FACTS.values()))
N = len(FACTS)
# The stream has N units for each of these, and one that marks a subject.
SUBJECT, ATTRIBUTE, FETCHED, VOTE, UNREAD = (slice(i * N, (i + 1) * N) for i in range(5))
MARK, WIDTH = 5 * N, 5 * N + 1
CIRCUIT = ["mlp 0", "head 1.0", "head 2.1", "mlp 2"]
STRONG, WEAK = 6.0, 2.0


def wires(inputs, outputs, *links):
    """A linear layer that copies units: each link is (from, to, gain)."""
    layer = nn.Linear(inputs, outputs, bias=False).requires_grad_(False)
    layer.weight.zero_()
    for source, target, gain in links:
        layer.weight[target, source] = gain * torch.eye(N)
    return layer


class Block(nn.Module):
    def __init__(self, heads, mlp, reads=1):
        super().__init__()
        slots = [slice(0, N), slice(N, 2 * N)]
        self.values = wires(
            WIDTH, 2 * N, *((h[0], s, 1) for h, s in zip(heads, slots, strict=True))
        )
        self.merge = wires(2 * N, WIDTH, *((s, *h[1:]) for h, s in zip(heads, slots, strict=True)))
        self.reads, self.pattern = reads, nn.Softmax(-1)
        self.mlp = nn.Sequential(
            wires(WIDTH, N, (mlp[0], slots[0], mlp[1])),
            nn.Hardtanh(-1, 1),
            wires(N, WIDTH, (slots[0], *mlp[2:])),
        )

    def forward(self, stream, marks):
        """Both heads look at the subject."""
        stream, steps = stream * self.reads, torch.arange(stream.shape[1])
        scores = 30 * marks[:, None, None].expand(-1, 2, len(steps), -1)
        pattern = self.pattern(scores.masked_fill(steps[:, None] < steps, -torch.inf))
        values = self.values(stream).unflatten(-1, (2, N)).transpose(1, 2)
        stream = stream + self.merge((pattern @ values).transpose(1, 2).flatten(2))
        return stream + self.mlp(stream)


class Recall(nn.Module):
    config = SimpleNamespace(max_position_embeddings=32)

    def __init__(self):
        super().__init__()
        table = torch.zeros(len(TOKENIZER), WIDTH)
        table[SUBJECTS, SUBJECT], table[SUBJECTS, MARK] = torch.eye(N), 1
        self.embedding = nn.Embedding.from_pretrained(table)
        idle = (SUBJECT, UNREAD, 1)
        self.blocks = nn.ModuleList(
            [
                Block([idle, idle], (SUBJECT, 1.5, ATTRIBUTE, 1), reads=torch.arange(WIDTH) < N),
                Block([(ATTRIBUTE, FETCHED, 0.5), idle], (SUBJECT, 1, UNREAD, 0)),
                Block([idle, (ATTRIBUTE, VOTE, WEAK)], (FETCHED, 1, VOTE, 2 * STRONG)),
            ]
        )
        self.readout = wires(WIDTH, len(TOKENIZER))
        self.readout.weight[ANSWERS, VOTE] = torch.eye(N)

    def get_input_embeddings(self):
        return self.embedding

    def forward(self, tokens):
        stream, marks = self.embedding(tokens), self.embedding.weight[tokens, MARK]
        for block in self.blocks:
            stream = block(stream, marks)
        return self.readout(stream)


interpret.ADAPTERS["Recall"] = lambda model: interpret.Adapter(
    embedding=model.embedding,
    blocks=model.blocks,
    readout=[model.readout],
    heads=2,
    pattern="pattern",
    merge="merge",
    mlp="mlp",
    mlp_output="mlp.2",
    projections=["values"],
)


class Planted(interpret.LanguageModel):
    def __init__(self):
        self.name, self.memory, self.module, self.tokenizer = "planted", 1.0, Recall(), TOKENIZER
