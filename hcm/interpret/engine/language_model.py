"""A pretrained language model with its tokenizer, loaded through transformers."""

import copy
from collections.abc import Iterable
from functools import cache, cached_property, partial
from typing import Any, Self

import torch

from hcm.core.errors import InputError, as_list, check_float, check_seed
from hcm.core.storage import StrPath
from hcm.training.devices import resolve_device
from hcm.training.language_model import (
    check_name,
    continuing_tokens,
    load_language_model,
    plain_tokens,
    start_tokens,
    token_text,
)

MEMORY = 2.0  # gigabytes


class LanguageModel:
    """A causal language model in float32. Every method of `hcm.interpret` takes one as its module.

    Args:
        name: The model's name on the Hugging Face hub, or a folder that `save_pretrained` wrote
            the model and its tokenizer into. Code that comes with a model is never run.
        device: "cpu", "gpu", "auto", or a name such as "cuda:1".
        memory: The gigabytes that batches and cached activations may take, beside the weights.
    """

    def __init__(self, name: StrPath, *, device: str = "cpu", memory: float = MEMORY) -> None:
        self.name, self.memory = check_name(name), check_float("memory", memory, 0, ends="()")
        self.module, self.tokenizer = load_language_model(
            self.name, resolve_device(device), attention_weights=True
        )

    def __repr__(self) -> str:
        return f"<LanguageModel: {self.name}>"

    @cached_property
    def start(self) -> list[int]:
        """The tokens that its tokenizer puts before every text: <s> for Llama, none for GPT-2."""
        return start_tokens(self.tokenizer)

    def encode(self, text: str) -> list[int]:
        """The tokens of a prompt as the model reads it, after any `start`."""
        return self.start + plain_tokens(self.tokenizer, _check_text(text))

    def continuation(self, text: str) -> list[int]:
        """The tokens of `text` where it follows other text: with no start, and no space added."""
        return continuing_tokens(self.tokenizer, _check_text(text))

    def decode(self, tokens: Iterable[int]) -> list[str]:
        """Each token as text, with its leading space."""
        text_of = cache(partial(token_text, self.tokenizer))
        return [text_of(int(token)) for token in tokens]

    def is_token(self, word: str) -> bool:
        """Whether the model can go on with `word`, such as " was" or ",", in one token."""
        found, tokenizer = self.continuation(word), self.tokenizer
        is_unknown = found == [tokenizer.unk_token_id] and word != tokenizer.unk_token
        return len(found) == 1 and not is_unknown

    def tokens(self, words: Iterable[str]) -> list[int]:
        """The token of each word. One that is several tokens, or unknown, is refused."""
        found = []
        for word in as_list(words):
            tokens = self.continuation(word)
            if not self.is_token(word):
                raise InputError(f"{word!r} is not one token of {self.name}: {self.decode(tokens)}")
            found += tokens
        return found

    def check_length(self, length: int) -> None:
        if length > (most := getattr(self.module.config, "max_position_embeddings", length)):
            raise InputError(f"{self.name} takes {most:,} tokens, but a prompt has {length:,}")

    def untrained(self, seed: int = 0) -> Self:
        """The same architecture and tokenizer with random weights: a control."""
        twin = copy.copy(self)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(check_seed(seed) or 0)
            module = type(self.module)(copy.deepcopy(self.module.config))
        twin.module = module.to(self.module.device).eval().requires_grad_(False)
        return twin


def _check_text(text: Any) -> str:
    if not isinstance(text, str):
        raise InputError(f"expected text, not {text!r}")
    return text
