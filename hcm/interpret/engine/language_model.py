"""A pretrained language model with its tokenizer, loaded through transformers."""

import copy
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import torch

from hcm.core.errors import InputError, as_list, check_float, check_seed, describe, import_extra
from hcm.core.storage import StrPath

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
        from hcm.training.devices import resolve_device

        if not isinstance(name, str | os.PathLike):
            raise InputError(f"name must be a model's name or a folder, not {name!r}")
        self.name, self.memory = os.fspath(name), check_float("memory", memory, 0, ends="()")
        place = resolve_device(device)
        module, self.tokenizer = _load(self.name)
        self.module = module.to(place).eval().requires_grad_(False)

    def __repr__(self) -> str:
        return f"<LanguageModel: {self.name}>"

    def encode(self, text: str) -> list[int]:
        """The tokens of `text`. No start token is added."""
        if not isinstance(text, str):
            raise InputError(f"expected text, not {text!r}")
        return self.tokenizer.encode(text, add_special_tokens=False, verbose=False)

    def decode(self, tokens: Iterable[int]) -> list[str]:
        """Each token as text, with its leading space."""
        return [self.tokenizer.decode([int(token)]) for token in tokens]

    def tokens(self, words: Iterable[str]) -> list[int]:
        """The token of each word, such as " was". A word of several tokens is refused."""
        found = []
        for word in as_list(words):
            if len(tokens := self.encode(word)) != 1:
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


def _load(name: str) -> tuple[Any, Any]:
    transformers = import_extra("transformers", "lm")
    folder = Path(name).expanduser()
    source = str(folder) if folder.is_dir() else name
    try:
        module, report = transformers.AutoModelForCausalLM.from_pretrained(
            source,
            dtype=torch.float32,
            attn_implementation="eager",  # the only one that gives its attention weights
            trust_remote_code=False,
            output_loading_info=True,
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    except Exception as error:  # the hub, safetensors and tokenizers each raise their own kinds
        cause = describe(error)[:200]
        if folder.is_dir():
            raise InputError(f"cannot load a language model from {name}: {cause}") from error
        raise InputError(
            f"the model {name} is needed, but it is no folder and could not be downloaded. "
            f"With a network, run `hf download {name} --local-dir DIR`, and then name that folder: "
            f'model.name=DIR, or LanguageModel("DIR") in Python. The cause: {cause}'
        ) from error
    if missing := sorted(report["missing_keys"]):
        raise InputError(f"{name} lacks {len(missing)} of its weights, such as {missing[0]}")
    if not tokenizer.encode("a", add_special_tokens=False):
        raise InputError(f"{name} has no tokenizer: save one there with save_pretrained")
    return module, tokenizer
