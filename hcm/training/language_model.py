"""Loading a causal language model from the Hugging Face hub or a folder, and using its tokenizer.

`baselines.Pretrained` and `hcm.interpret.LanguageModel` both load through here.
"""

import hashlib
import os
from functools import cache
from pathlib import Path
from typing import Any

import torch

from hcm.core.errors import InputError, describe, import_extra

_MODEL_FILES = (".json", ".safetensors", ".bin", ".txt", ".model")
_LEADS = ("\n", "a", "0")  # texts to put before another. A tokenizer seldom joins the first to it.


def check_name(name: Any) -> str:
    """A model's name on the hub, or its folder, as text."""
    if not isinstance(name, str | os.PathLike) or not os.fspath(name):
        raise InputError(f"name must be a model's name or a folder, not {name!r}")
    return os.fspath(name)


def load_language_model(
    name: str, device: torch.device, *, attention_weights: bool = False
) -> tuple[Any, Any]:
    """The module, in float32 and without gradients, and its tokenizer.

    Code that comes with a model is never run. Giving `attention_weights` makes a module slower.
    """
    transformers = import_extra("transformers", "lm")
    transformers.logging.disable_progress_bar()  # it would cut into that of a run
    folder = Path(name).expanduser()
    source = str(folder) if folder.is_dir() else name
    try:
        module, report = transformers.AutoModelForCausalLM.from_pretrained(
            source,
            dtype=torch.float32,
            attn_implementation="eager" if attention_weights else None,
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
            f'model.name=DIR, or name="DIR" in Python. The cause: {cause}'
        ) from error
    if missing := sorted(report["missing_keys"]):
        raise InputError(f"{name} lacks {len(missing)} of its weights, such as {missing[0]}")
    if not plain_tokens(tokenizer, "a"):
        raise InputError(f"{name} has no tokenizer: save one there with save_pretrained")
    return module.to(device).eval().requires_grad_(False), tokenizer


def model_fingerprints(name: object) -> dict[str, str]:
    """The SHA-256 of each of a model's files, by absolute path. A model on the hub has none."""
    files = sorted(Path(str(name)).expanduser().glob("*"))
    return {
        str(path.resolve()): _sha256(path.resolve(), path.stat().st_size, path.stat().st_mtime_ns)
        for path in files
        if path.suffix in _MODEL_FILES and path.is_file()
    }


@cache
def _sha256(path: Path, _size: int, _changed: int) -> str:
    """Weights take gigabytes, so they are read in pieces, and again only if they have changed."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def plain_tokens(tokenizer: Any, text: str) -> list[int]:
    """The tokens of a text's beginning, without special ones."""
    return tokenizer.encode(text, add_special_tokens=False, verbose=False)


def start_tokens(tokenizer: Any) -> list[int]:
    """What the tokenizer puts before every text: <s> for Llama, and nothing for GPT-2."""
    whole = tokenizer.encode("a")
    return whole[: whole.index(plain_tokens(tokenizer, "a")[0])]


def continuing_tokens(tokenizer: Any, text: str) -> list[int]:
    """The tokens of `text` where it follows other text.

    Llama's tokenizers put a space before a text, so "," alone would give the token of " ,".
    """
    for lead in _LEADS:
        before, whole = plain_tokens(tokenizer, lead), plain_tokens(tokenizer, lead + text)
        if whole[: len(before)] == before and len(whole) > len(before):
            return whole[len(before) :]
    return plain_tokens(tokenizer, text)


def token_text(tokenizer: Any, token: int) -> str:
    """With its leading space, which Llama's tokenizers drop from the first token of a text."""
    lead = plain_tokens(tokenizer, "a")
    before, whole = (
        tokenizer.decode(tokens, clean_up_tokenization_spaces=False)
        for tokens in (lead, [*lead, token])
    )
    return whole.removeprefix(before)
