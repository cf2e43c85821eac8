"""A pretrained language model that learns a sequence in context, with no weight changed.

Each symbol is given one token at random, such as " K", so what it is called makes no difference.
The model reads a heading, the training data with a line for each sequence, and then the sequence to
be scored on a new line. Its probabilities are normalised over the symbols' tokens.
"""

import copy
import inspect
import re
import threading
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Self

import numpy as np
import torch
from scipy.special import softmax

from hcm.core.alphabet import END, Corpus
from hcm.core.errors import InputError, check_int, check_seed, import_extra
from hcm.core.locking import locked
from hcm.core.model import SequenceModel
from hcm.core.storage import StrPath, digest
from hcm.training.devices import resolve_device
from hcm.training.language_model import (
    check_name,
    continuing_tokens,
    load_language_model,
    model_fingerprints,
    plain_tokens,
    start_tokens,
)

# A model treats its first token unlike any other, and may predict badly if a symbol has that token.
_HEADING = "Sequences:\n"
_SHORTEST_CONTEXT = 32
_CAPITALS = 26
_KEPT = 3  # of a full window, one symbol in so many is kept: the last third
_AT_ONCE = 512  # tokens in a forward pass, which bounds the memory of attention
_GUESSED = 7  # symbols that sampling guesses ahead, and checks in one pass
_MATCHED = 8  # the most symbols by which a guess looks for an earlier place like this one
_WORD = re.compile(r"[Ġ▁ ]([A-Za-z]+)")  # a vocabulary marks a leading space in one of these ways
_RUNNING = threading.Lock()  # models share one module, whose last layer is swapped while it runs


class Pretrained(SequenceModel):
    """A Hugging Face causal language model that reads the training data as its context.

    If the training data and a `window` of the sequence do not fit the `context`, it reads the end
    of the training data. When the window is full, its first two thirds are dropped, and the rest is
    read again after the training data. In the adaptive track the window is all that the training
    data leave of the context, and at least half of it.

    Args:
        name: The model's name on the hub, or a folder that `save_pretrained` wrote it into.
        context: The most tokens that it reads at once, or the model's own limit if that is lower.
        window: The most symbols that it sees of the sequence that it is scoring or sampling. It is
            never more than half of the context.
        seed: Decides which token stands for which symbol.
        device: "cpu", "gpu", "auto", or a name such as "cuda:1".
    """

    adaptation = "keeps the sequence in its context"
    _reader: "_Reader | None" = None  # made when it is first needed, and never saved or copied
    _is_adaptive = False

    def __init__(
        self,
        *,
        name: StrPath = "HuggingFaceTB/SmolLM2-135M-Instruct",
        context: int = 2048,
        window: int = 96,
        seed: int | None = 0,
        device: str = "auto",
    ) -> None:
        self.name = check_name(name)
        self.context = check_int("context", context, _SHORTEST_CONTEXT)
        self.window = check_int("window", window, _KEPT)
        self.seed, self.device = check_seed(seed), device

    @staticmethod
    def uses(options: Mapping[str, Any]) -> dict[str, str]:
        """What else a result depends on: the files of a model in a folder."""
        files = model_fingerprints(options.get("name"))
        return {"weights": digest(list(files.values()))} if files else {}

    @property
    def n_parameters(self) -> int:
        """The language model's, of which none is learned here."""
        self._fitted()
        return self._loaded()[0].num_parameters()

    @locked
    def adaptive_reader(self, train: Any = None) -> Self:
        """The same model with a long window. Nothing is tuned, so `train` is not used."""
        self._fitted()
        reader = copy.copy(self)
        reader._is_adaptive = True
        return reader

    def _fit(self, corpus: Corpus) -> None:
        module, tokenizer = self._loaded()
        self._text = corpus.text[-self.context :].copy()
        size, (usable, end) = len(corpus.alphabet), _usable_tokens(module, tokenizer)
        if len(usable) < size:
            raise InputError(
                f"{self.name} has {len(usable):,} tokens for an alphabet of {size:,} symbols"
            )
        # In alphabetical order, the model would expect " B" after " A".
        drawn = np.random.default_rng(self.seed).permutation(usable[: max(size, _CAPITALS)])
        self._tokens = [*drawn[:size].tolist(), end]
        self._weights = _weights_digest(module, self._tokens)
        self._reader = None
        self._predict_proba(np.zeros(1, dtype=np.int32))  # reads the training data

    def _predict_proba(self, codes: np.ndarray) -> np.ndarray:
        reader, rows = self._ready(), np.empty((len(codes), len(self._fitted())))
        done = 0
        while done < len(codes):
            first, stop = reader.window_at(done)
            stop = min(stop, len(codes))
            rows[done:stop] = reader.read(codes[first : stop - 1].tolist())[done - first :]
            done = stop
        return rows

    def _sample(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """Draw one sequence, several symbols to a forward pass (speculative sampling).

        A symbol is the one with the highest log probability plus Gumbel noise. The noise is drawn
        first, so the next few symbols can be guessed, each from the model's prediction at an
        earlier place that ended in the same symbols. One pass checks them, and those up to the
        first wrong guess stand. The result is that of drawing one symbol at a time.
        """
        reader, size = self._ready(), len(self._fitted())
        known = _Predictions()
        known.note(reader.training, reader.rows_of_training(), 0)
        codes: list[int] = []
        noise = np.empty((0, size))
        while (done := len(codes)) < n:
            first, stop = reader.window_at(done)
            count = min(_GUESSED + 1, stop - done, n - done)
            noise = np.concatenate([noise, rng.gumbel(size=(max(count - len(noise), 0), size))])
            window = codes[first:]
            for step in range(count - 1):
                window.append(int(np.argmax(np.log(known.guess(window)) + noise[step])))
            rows = reader.read(window)
            drawn = np.argmax(np.log(rows[done - first :]) + noise[:count], axis=1)
            right = int(np.cumprod(drawn[:-1] == window[done - first :]).sum())
            codes += drawn[: right + 1].tolist()
            noise = noise[right + 1 :]
            known.note(window[: done - first + right], rows, done - first)
        return np.array(codes, dtype=np.int32)

    def _loaded(self) -> tuple[Any, Any]:
        files = tuple(model_fingerprints(self.name).values())
        return _shared(self.name, resolve_device(self.device), files)

    def _ready(self) -> "_Reader":
        if self._reader is None:
            module, tokenizer = self._loaded()
            if _weights_digest(module, self._tokens) != self._weights:
                raise InputError(
                    f"{self.name} has other weights than when it was fitted: fit again"
                )
            start = start_tokens(tokenizer) + plain_tokens(tokenizer, _HEADING)
            limit = getattr(module.config.get_text_config(), "max_position_embeddings", None)
            room = min(self.context, limit or self.context) - len(start)
            if self._is_adaptive:
                window = max(room - len(self._text), room // 2)
            else:
                window = min(self.window, room // 2)
            training = self._text[-(room - window) :].tolist()
            self._reader = _Reader(module, self._tokens, start, training, window)
        return self._reader

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_reader": None}

    def _settings(self) -> dict[str, Any]:
        """A saved model opens on any machine, so its device is left out."""
        return {name: value for name, value in super()._settings().items() if name != "device"}

    def _state(self) -> dict[str, Any]:
        return {"text": self._text, "tokens": self._tokens, "weights": self._weights}

    def _restore(self, state: dict[str, Any]) -> None:
        text, size = np.array(state["text"], dtype=np.int32), len(self._fitted())
        self._tokens = [check_int("a token", token, 0) for token in state["tokens"]]
        if len(self._tokens) != size + 1 or text.ndim != 1 or text[-1] != END:
            raise ValueError("its tokens or its training data do not fit its alphabet")
        if not ((text == END) | ((text >= 0) & (text < size))).all():
            raise ValueError("its training data hold a symbol that is not in its alphabet")
        self._text, self._weights = text, str(state["weights"])


@lru_cache(maxsize=1)
def _shared(name: str, device: torch.device, _files: tuple[str, ...]) -> tuple[Any, Any]:
    """A study fits many models of one name, and the weights are loaded once for all of them."""
    module, tokenizer = load_language_model(name, device)
    if not _has_plain_cache(module):
        raise InputError(
            f"{name} is a {type(module).__name__}, whose state cannot be cut back to an earlier "
            "token: Pretrained needs a transformer with a key-value cache in every layer"
        )
    return module, tokenizer


def _has_plain_cache(module: Any) -> bool:
    """Whether reading from the cache gives the model's own logits, also after it was cut back."""
    try:
        reader = _Reader(module, [0, 1, 2], [], [END], _KEPT)
        reader.read([0, 0])
        found = reader.read([0, 1])
    except Exception:  # recurrent layers fail in many ways on a cache that was not made for them
        return False
    logits = module(torch.tensor([[2, 0, 1]], device=module.device)).logits[0, :, :2]
    return np.allclose(found, logits.softmax(-1).cpu().numpy(), atol=1e-3)


def _usable_tokens(module: Any, tokenizer: Any) -> tuple[list[int], int]:
    """The tokens that may stand for symbols, and the one that ends a sequence.

    Capitals after a space come first, then small letters and words after a space, and then any
    others, since a model has seen the first kinds side by side.
    """
    special, known = set(tokenizer.all_special_ids), len(module.get_output_embeddings().weight)

    def preference(entry: tuple[str, int]) -> tuple[int, str, int]:
        if not (word := _WORD.fullmatch(entry[0])):
            return 2, "", entry[1]
        return (0, word[1], 0) if len(word[1]) == 1 else (1, "", entry[1])

    ranked = (token for _, token in sorted(tokenizer.get_vocab().items(), key=preference))
    usable = [token for token in ranked if token < known and token not in special]
    line_break = continuing_tokens(tokenizer, "\n")
    end = line_break[0] if len(line_break) == 1 and line_break[0] in usable else usable[-1]
    usable.remove(end)
    return usable, end


def _weights_digest(module: Any, tokens: list[int]) -> str:
    """A saved model holds no weights, so this tells whether its name still gives the same ones."""
    table = module.get_output_embeddings().weight
    return digest(table[tokens[-2:]].tolist()) if max(tokens) < len(table) else ""


class _Reader:
    """Runs the model on the training data and then on any codes, from its key-value cache.

    The cache holds what was read last. A new text is run from where it first differs from that.
    """

    def __init__(
        self, module: Any, tokens: list[int], start: list[int], training: list[int], window: int
    ) -> None:
        self.training, self._window = training, window
        self._module, self._token_of = module, dict(enumerate(tokens[:-1])) | {END: tokens[-1]}
        self._prefix = start + [self._token_of[code] for code in training]
        # Only the symbols' logits are computed: those of a whole vocabulary cost up to half a pass.
        head = module.get_output_embeddings()
        path = next(name for name, layer in module.named_modules() if layer is head)
        self._head = {f"{path}.{key}": w[tokens[:-1]] for key, w in head.named_parameters()}
        is_renamed = (
            "cache" in inspect.signature(module.forward).parameters
        )  # within transformers 5
        self._cache_option = "cache" if is_renamed else "past_key_values"
        self._forget()

    def window_at(self, position: int) -> tuple[int, int]:
        """Where the window begins from which `position` is predicted, and the first beyond it."""
        stride = self._window - self._window // _KEPT
        first = stride * max(0, -(-(position + 1 - self._window) // stride))
        return first, first + self._window

    def read(self, codes: list[int]) -> np.ndarray:
        """The distribution of the next symbol after the training data, and after each code."""
        tokens = self._prefix + [self._token_of[code] for code in codes]
        both = min(len(tokens), len(self._read))
        same = int(np.cumprod(np.equal(tokens[:both], self._read[:both])).sum())
        if same < len(tokens):
            try:
                self._run(tokens, same)
            except BaseException:  # some layers' caches may have grown, and others not
                self._forget()
                raise
        return np.array(self._rows[len(self._prefix) - 1 : len(tokens)])

    def rows_of_training(self) -> np.ndarray:
        """The distribution of each symbol of the training data, and of the one after them."""
        self.read([])
        rows = self._rows[len(self._prefix) - len(self.training) : len(self._prefix)]
        return np.array([rows[0], *rows])  # nothing predicts the first, so the second's will do

    def _forget(self) -> None:
        # Made without the model's config, it keeps every position, and so can be cut back.
        self._cache = import_extra("transformers", "lm").DynamicCache()
        self._read: list[int] = []
        self._rows: list[np.ndarray] = []

    def _run(self, tokens: list[int], same: int) -> None:
        if same < len(self._read):
            self._cache.crop(same - len(self._read))
        del self._rows[same:]
        for at in range(same, len(tokens), _AT_ONCE):
            inputs = torch.tensor([tokens[at : at + _AT_ONCE]], device=self._module.device)
            options = {self._cache_option: self._cache, "use_cache": True}
            with _RUNNING, torch.no_grad():
                output = torch.func.functional_call(
                    self._module, self._head, (inputs,), options, tie_weights=False
                )
            self._rows.extend(softmax(output.logits[0].cpu().double().numpy(), axis=1))
        self._read = tokens


class _Predictions:
    """The model's latest prediction after each run of up to `_MATCHED` symbols."""

    def __init__(self) -> None:
        self._after: dict[tuple[int, ...], np.ndarray] = {}

    def note(self, codes: list[int], rows: np.ndarray, start: int) -> None:
        """Row t is the prediction after `codes[:t]`. Those before `start` are known."""
        for t in range(start, len(codes) + 1):
            for length in range(min(t, _MATCHED) + 1):
                self._after[tuple(codes[t - length : t])] = rows[t]

    def guess(self, codes: list[int]) -> np.ndarray:
        """The prediction after the longest ending of `codes` that has been seen."""
        endings = (tuple(codes[at:]) for at in range(max(len(codes) - _MATCHED, 0), len(codes) + 1))
        return next(self._after[ending] for ending in endings if ending in self._after)
