"""Tiny random language models of both architectures, made without a network."""

import re

import tokenizers
import torch
import transformers

# As in GPT-2, a token holds its leading space, and " 1732" is " 17" and "32".
PIECE = r" ?\d\d| ?[A-Za-z]+|[^A-Za-z]"
SIZES = {"num_hidden_layers": 3, "num_attention_heads": 2, "hidden_size": 16}
CONFIGS = {
    "gpt2": lambda **options: transformers.GPT2Config(**SIZES, **options),
    "gpt_neox": lambda **options: transformers.GPTNeoXConfig(
        **SIZES, intermediate_size=32, **options
    ),
}


def tokenizer_of(text):
    pieces = ["<unk>", *sorted(set(re.findall(PIECE, text)))]
    model = tokenizers.models.WordLevel({p: i for i, p in enumerate(pieces)}, unk_token="<unk>")
    tokenizer = tokenizers.Tokenizer(model)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Split(tokenizers.Regex(PIECE), "isolated")
    tokenizer.decoder = tokenizers.decoders.Fuse()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, unk_token="<unk>")


def save_model(folder, kind, text, *, prepare=None):
    """Write a model that knows the tokens of `text`. `prepare(model, tokenizer)` may train it."""
    tokenizer = tokenizer_of(text)
    config = CONFIGS[kind](
        vocab_size=len(tokenizer),
        max_position_embeddings=64,
        initializer_range=0.3,  # so that every component has an effect
        bos_token_id=0,
        eos_token_id=0,
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model = transformers.AutoModelForCausalLM.from_config(config).eval()
        if prepare:
            prepare(model, tokenizer)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
