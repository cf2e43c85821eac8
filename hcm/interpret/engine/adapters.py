"""Adapters: where a transformer keeps its embedding, heads, MLPs and residual stream."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from torch import Tensor, nn


class Site(NamedTuple):
    """A place in a transformer whose state can be read and changed."""

    layer: nn.Module
    parts: int  # the number of heads, or 1
    first_block: int  # the first that must be run again when the state is changed
    blocks_before: int  # how many must have run for the state to be known
    is_input: bool = False  # the state is what enters `layer`, and not what leaves it


@dataclass(frozen=True, kw_only=True)
class Adapter:
    """The layout of a causal transformer whose blocks pass on a residual stream.

    The strings name submodules of each block.

    Args:
        embedding: Its output enters the first block.
        blocks: The list that the model loops over.
        readout: The layers, in order, from the last block's output to the logits.
        heads: How many each block has.
        pattern: Its output holds the attention weights, as (batch, head, query, key).
        merge: The linear layer whose input is the heads' outputs, side by side.
        mlp: The MLP. Its output is added to the residual stream, in some models after a norm.
        mlp_output: The MLP's last linear layer, which an edit changes.
        projections: The layers that make queries, keys and values. Naming them saves time.
        options: Keyword arguments of each forward pass.
    """

    embedding: nn.Module
    blocks: nn.ModuleList
    readout: Sequence[nn.Module]
    heads: int
    pattern: str
    merge: str
    mlp: str
    mlp_output: str
    projections: Sequence[str] = ()
    options: Mapping[str, Any] = field(default_factory=dict)

    def sites(self) -> dict[str, Site]:
        """By name, in the order of a forward pass. `resid 3` is what leaves block 3."""
        sites = {"embed": Site(self.embedding, 1, 0, 0)}
        for i, block in enumerate(self.blocks):
            merge = block.get_submodule(self.merge)
            sites[f"heads {i}"] = Site(merge, self.heads, i, i + 1, is_input=True)
            sites[f"mlp {i}"] = Site(block.get_submodule(self.mlp), 1, i, i + 1)
            sites[f"resid {i}"] = Site(block, 1, i + 1, i + 1)
        return sites

    def patterns(self) -> dict[str, nn.Module]:
        return {f"attention {i}": b.get_submodule(self.pattern) for i, b in enumerate(self.blocks)}

    def positionwise(self) -> list[nn.Module]:
        """The costly layers that treat each position on its own."""
        names = (*self.projections, self.merge, self.mlp)
        return [block.get_submodule(name) for block in self.blocks for name in names]

    def unembedding(self) -> nn.Module:
        """The layer of the readout that gives a number for each token of the vocabulary."""
        return next(layer for layer in reversed(self.readout) if list(layer.parameters()))

    @contextmanager
    def only_first(self, count: int) -> Iterator[None]:
        """Leave out the later blocks for a while.

        Earlier ones are never taken out: a model may choose a block's mask by its place.
        """
        later = list(self.blocks)[count:]
        try:
            del self.blocks[count:]
            yield
        finally:
            del self.blocks[count:]
            self.blocks.extend(later)


def _ours(model: Any) -> Adapter:
    return Adapter(
        embedding=model.embedding,
        blocks=model.layers,
        readout=[model.readout],
        heads=len(model.layers[0].attention.distance_bias),
        pattern="attention.pattern",
        merge="attention.merge",
        mlp="mlp",
        mlp_output=f"mlp.{len(model.layers[0].mlp) - 1}",
        projections=["attention.project"],
    )


def _gpt2(model: Any) -> Adapter:
    return Adapter(
        embedding=model.transformer.drop,  # after the positions' vectors have been added
        blocks=model.transformer.h,
        readout=[model.transformer.ln_f, model.get_output_embeddings()],
        heads=model.config.num_attention_heads,
        pattern="attn",
        merge="attn.c_proj",
        mlp="mlp",
        mlp_output="mlp.c_proj",
        projections=["attn.c_attn"],
        options={"use_cache": False},
    )


def _gpt_neox(model: Any) -> Adapter:
    return Adapter(
        embedding=model.gpt_neox.emb_dropout,
        blocks=model.gpt_neox.layers,
        readout=[model.gpt_neox.final_layer_norm, model.get_output_embeddings()],
        heads=model.config.num_attention_heads,
        pattern="attention",
        merge="attention.dense",
        mlp="mlp",
        mlp_output="mlp.dense_4h_to_h",
        projections=["attention.query_key_value"],
        options={"use_cache": False},
    )


class _SoftCap(nn.Module):
    """Keeps logits between -limit and limit, as Gemma 2 does after its last layer."""

    def __init__(self, limit: float) -> None:
        super().__init__()
        self.limit = limit

    def forward(self, logits: Tensor) -> Tensor:
        return (logits / self.limit).tanh() * self.limit


def _llama(model: Any) -> Adapter:
    """Llama, and the many models that name their layers as it does."""
    limit = getattr(model.config, "final_logit_softcapping", None)
    return Adapter(
        embedding=model.model.embed_tokens,
        blocks=model.model.layers,
        readout=[model.model.norm, model.lm_head, *([_SoftCap(limit)] if limit else [])],
        heads=model.config.num_attention_heads,
        pattern="self_attn",
        merge="self_attn.o_proj",
        mlp="mlp",
        mlp_output="mlp.down_proj",
        projections=["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
        options={"use_cache": False},
    )


_LIKE_LLAMA = ("Llama", "Mistral", "Qwen2", "Qwen3", "Gemma2", "Gemma3", "Olmo2", "Olmo3")

# By the name of the module's class. Another architecture is another entry.
ADAPTERS: dict[str, Callable[[Any], Adapter]] = {
    "baselines.neural.transformer.TransformerModule": _ours,
    "GPT2LMHeadModel": _gpt2,
    "GPTNeoXForCausalLM": _gpt_neox,
    **{f"{family}ForCausalLM": _llama for family in _LIKE_LLAMA},
}


def adapter_of(module: nn.Module) -> Adapter | None:
    """A subclass may compute something else, so it needs an entry of its own."""
    kind = type(module)
    adapt = ADAPTERS.get(f"{kind.__module__}.{kind.__name__}", ADAPTERS.get(kind.__name__))
    return adapt(module) if adapt else None
