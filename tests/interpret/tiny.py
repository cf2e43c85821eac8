"""Tiny random language models of each architecture, made without a network."""

import re

import tokenizers
import torch
import transformers

from hcm import interpret

# As in GPT-2, a token holds its leading space, and " 1732" is " 17" and "32".
PIECE = r" ?\d\d| ?[A-Za-z]+|[^A-Za-z]"
SIZES = {"num_hidden_layers": 3, "num_attention_heads": 2, "hidden_size": 16}
LLAMA = SIZES | {"intermediate_size": 32, "num_key_value_heads": 1, "pad_token_id": None}
# Each block's mask and rotary embedding depend on its place.
MIXED = LLAMA | {"num_hidden_layers": 5, "sliding_window": 4}
KINDS = ["sliding_attention"] * 3 + ["full_attention", "sliding_attention"]
GEMMA = MIXED | {"head_dim": 6, "layer_types": KINDS}
CONFIGS = {
    "gpt2": SIZES,
    "gpt_neox": SIZES | {"intermediate_size": 32},
    "llama": LLAMA,
    "qwen3": LLAMA | {"head_dim": 6},
    "gemma3": GEMMA | {"final_logit_softcapping": 5.0},
    "olmo3": MIXED | {"layer_types": KINDS},
    "mistral": MIXED,
    "qwen2": LLAMA,
    "gemma2": GEMMA,
    "olmo2": LLAMA,
}
FAMILIES = list(CONFIGS)[:6]  # the others differ little from one of these


def tokenizer_of(text):
    pieces = ["<unk>", *sorted(set(re.findall(PIECE, text)))]
    model = tokenizers.models.WordLevel({p: i for i, p in enumerate(pieces)}, unk_token="<unk>")
    tokenizer = tokenizers.Tokenizer(model)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Split(tokenizers.Regex(PIECE), "isolated")
    tokenizer.decoder = tokenizers.decoders.Fuse()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, unk_token="<unk>")


def llama_tokenizer(text):
    """Llama's own class, which adds a start token, and a space before a text."""
    words = sorted({"▁" + word for word in re.findall(r"[A-Za-z]+|[,.]", text)})
    merges = dict.fromkeys((word[:n], word[n]) for word in words for n in range(1, len(word)))
    pieces = ["<unk>", "<s>", "</s>", "▁", "<0x0A>", *sorted(set(text) - {" ", "\n"})]
    pieces += [first + second for first, second in merges]
    vocabulary = {piece: i for i, piece in enumerate(pieces)}
    return transformers.LlamaTokenizer(vocab=vocabulary, merges=list(merges), add_bos_token=True)


def random_model(kind, tokenizer, prepare=None):
    config = transformers.AutoConfig.for_model(
        "gemma3_text" if kind == "gemma3" else kind,
        **CONFIGS[kind],
        vocab_size=len(tokenizer),
        max_position_embeddings=64,
        initializer_range=0.3,  # so that every component has an effect
        bos_token_id=0,
        eos_token_id=0,
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model = transformers.AutoModelForCausalLM.from_config(config, attn_implementation="eager")
        if prepare:
            prepare(model.eval(), tokenizer)
    return model.eval()


def save_model(folder, kind, text, *, prepare=None, tokenizer_of=tokenizer_of):
    """Write a model that knows the tokens of `text`. `prepare(model, tokenizer)` may train it."""
    tokenizer = tokenizer_of(text)
    random_model(kind, tokenizer, prepare).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def language_model(kind, text):
    """The same as a LanguageModel, without the files."""
    model = interpret.LanguageModel.__new__(interpret.LanguageModel)
    model.name, model.memory, model.tokenizer = kind, 1.0, tokenizer_of(text)
    model.module = random_model(kind, model.tokenizer).requires_grad_(False)
    return model
