"""The promises that make models comparable, as checks that anyone can run on a model."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from hcm.core import persistence
from hcm.core.capabilities import HasChunks, Predicts, Streams, can
from hcm.core.errors import InputError

Factory = Callable[[], Any]
Loader = Callable[[Path], Any]

# The generator's atoms, so that `Hierarchy` can be checked too. Training lacks the last one.
_ALPHABET = [0, 1, 2, 3, 4]
_WORDS = ([0], [1, 2], [3, 1, 2], [2, 3], [1])
_UNKNOWN = 987
_CUTS = (0, 1, 2, 9, 33, 34, 71, 100)


def _data(n: int, seed: int) -> list[int]:
    drawn = np.random.default_rng(seed).integers(len(_WORDS), size=n)
    return [symbol for word in drawn for symbol in _WORDS[word]][:n]


def _test() -> list[int]:
    return [*_data(60, 1), 4, 4, *_data(38, 2)]


def check_model(make_model: Factory, *, load: Loader | None = None) -> None:
    """Raise an AssertionError that explains the first promise that the model breaks.

    The model is fitted a few times, on 400 symbols from 0 to 4. It need not subclass anything. One
    with `chunks` is also checked as a chunk model, and one with `observe` as a streaming model.

    Args:
        make_model: A class, or a function without arguments, that gives a new model. If the model
            is random, it must come with the same seed each time.
        load: Reads what the model's `save(path)` wrote. The default is the model's own `load` if
            it has one, and otherwise `hcm.load`.
    """
    is_model = can(make_model, Predicts) and not isinstance(make_model, type)
    if is_model or not callable(make_model):
        raise InputError(
            f"check_model needs a class or a function that makes a model, not {make_model!r}"
        )
    with _promise("fit"):
        model = _fit(make_model(), _data(400, 0))
    with _promise("normalised"):
        _check_rows(model)
    with _promise("seeded"):
        _check_seeded(make_model, model)
    with _promise("causal"):
        _check_causal(model)
    with _promise("surprisal"):
        _check_surprisal(model)
    with _promise("unknown symbol"):
        _check_unknown(model)
    with _promise("sample"):
        _check_sample(model)
    if can(model, HasChunks):
        with _promise("chunks"):
            _check_chunks(model)
    with _promise("reloadable"):
        _check_alike(model, _reloaded(model, load), "after save and load")
    if can(model, Streams):
        with _promise("no look-ahead"):
            _check_observe(make_model)
        with _promise("cuts"):
            _check_cuts(make_model, load)


@contextmanager
def _promise(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = error if isinstance(error, AssertionError) else f"{type(error).__name__}: {error}"
        raise AssertionError(f"the model fails the {name!r} check: {cause}") from error


def _require(condition: Any, problem: str) -> None:
    if not condition:  # `assert` would vanish under python -O
        raise AssertionError(problem)


def _close(first: Any, second: Any) -> bool:
    """Equal up to the rounding of float32."""
    first, second = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    return first.shape == second.shape and np.allclose(first, second, rtol=1e-4, atol=1e-5)


def _rows(model: Any, seq: list[int]) -> np.ndarray:
    return np.array(model.predict_proba(seq), dtype=float)


def _fit(model: Any, data: list[Any]) -> Any:
    _require(model.fit(data, alphabet=list(_ALPHABET)) is model, "fit must return the model")
    _require(
        sorted(model.alphabet) == _ALPHABET,
        f"after fit(data, alphabet={_ALPHABET}), alphabet is {model.alphabet!r}",
    )
    return model


def _check_rows(model: Any) -> None:
    rows, shape = _rows(model, _test()), (len(_test()), len(_ALPHABET))
    _require(rows.shape == shape, f"predict_proba has the shape {rows.shape}, not {shape}")
    for t, row in enumerate(rows):
        _require(_close(row.sum(), 1), f"row {t} of predict_proba sums to {row.sum():.6g}, not 1")
        _require(row.min() > 0, f"row {t} of predict_proba holds {row.min():g}: all must exceed 0")


def _check_alike(model: Any, other: Any, when: str) -> None:
    _require(list(model.alphabet) == list(other.alphabet), f"the alphabet differs {when}")
    _require(_close(_rows(model, _test()), _rows(other, _test())), f"predictions differ {when}")
    if can(model, HasChunks):
        _require(_spelled(model.chunks) == _spelled(other.chunks), f"the chunks differ {when}")


def _check_seeded(make_model: Factory, model: Any) -> None:
    _require(
        _close(_rows(model, _test()), _rows(model, _test())),
        "two calls of predict_proba differ: is dropout on, or does predicting change the model?",
    )
    twin = _fit(make_model(), _data(400, 0))
    _check_alike(model, twin, "between two fits: does make_model give a fixed seed?")
    _check_rows(_fit(twin, [_data(n, n) for n in (40, 1, 9)]))
    _check_alike(model, _fit(twin, _data(400, 0)), "after a refit: fit must start from scratch")


def _check_causal(model: Any) -> None:
    seq = _test()
    rows = _rows(model, seq)
    for t in _CUTS[:-1]:
        for future in ([(symbol + 1) % len(_ALPHABET) for symbol in seq[t:]], seq[t : t + 1]):
            _require(
                _close(_rows(model, seq[:t] + future)[: t + 1], rows[: t + 1]),
                f"rows 0 to {t} of predict_proba depend on the symbols from position {t} on",
            )


def _check_surprisal(model: Any) -> None:
    columns = [list(model.alphabet).index(symbol) for symbol in _test()]
    bits = -np.log2(_rows(model, _test())[np.arange(len(columns)), columns])
    _require(
        _close(model.surprisal(_test()), bits),
        "surprisal is not -log2 of predict_proba at the symbol that came",
    )


def _check_unknown(model: Any) -> None:
    try:
        model.surprisal([1, _UNKNOWN, 2])
    except Exception as error:
        outcome = f"raised {error!r}"
        if isinstance(error, ValueError) and str(_UNKNOWN) in str(error):
            return
    else:
        outcome = "raised nothing"
    raise AssertionError(
        f"surprisal of {_UNKNOWN} must be a ValueError that names it: it {outcome}"
    )


def _check_sample(model: Any) -> None:
    for n in (0, 1, 2, 7, 101):
        drawn = np.asarray(model.sample(n, seed=n)).tolist()
        _require(len(drawn) == n, f"sample({n}) gave {len(drawn)} symbols")
        _require(set(drawn) <= set(_ALPHABET), "sample gave a symbol outside the alphabet")
    first, again, other = (model.sample(101, seed=seed) for seed in (0, 0, 1))
    _require(np.array_equal(first, again), "two samples with seed=0 differ")
    _require(not np.array_equal(first, other), "the samples with seed=0 and seed=1 are the same")


def _spelled(chunks: Iterable[Any]) -> list[tuple[Any, ...]]:
    return [tuple(chunk.symbols) for chunk in chunks]


def _joined(chunks: Iterable[Any]) -> list[Any]:
    """In a parse, a chunk that varies has the spelling of that occurrence as its `form`."""
    return [symbol for chunk in chunks for symbol in getattr(chunk, "form", chunk.symbols)]


def _check_chunks(model: Any) -> None:
    chunks = model.chunks
    known = _spelled(chunks)
    _require(len(set(known)) == len(known), "a chunk is listed twice")
    _require(all((symbol,) in known for symbol in _ALPHABET), "chunks must include every atom")
    _require(_close(sum(c.probability for c in chunks), 1), "their probabilities do not sum to 1")
    for chunk in chunks:
        made_of = list(chunk.symbols) if len(chunk.symbols) > 1 else []
        _require(_joined(chunk.parts) == made_of, f"{chunk.symbols} is not made of its parts")
        _require(chunk.count >= 0, f"{chunk.symbols} has the count {chunk.count}")
    for seq in (_test(), [1, _UNKNOWN, 2]):
        _require(_joined(model.parse(seq)) == seq, "the forms of parse, joined, are not the input")
    _require(
        [known[i] for i in model.encode(_test())] == _spelled(model.parse(_test())),
        "encode is not parse as indices into chunks",
    )
    _require(len(model.to_networkx()) == len(known), "to_networkx must have a node per chunk")


def _reloaded(model: Any, load: Loader | None) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model"
        model.save(path)
        if load := load or getattr(model, "load", None):
            return load(path)
        try:
            return persistence.load(path)
        except InputError as error:
            raise AssertionError(f"{error}; for a format of your own, pass load=") from error


def _observe(model: Any, seq: list[int]) -> np.ndarray:
    bits = np.array(model.observe(seq, alphabet=list(_ALPHABET)), dtype=float)
    _require(bits.shape == (len(seq),), f"observe gave shape {bits.shape} for {len(seq)} symbols")
    return bits


def _check_observe(make_model: Factory) -> None:
    seq = _test()
    whole = _observe(make_model(), seq)
    for t in (0, 9, 34):
        endings = np.array([_observe(make_model(), [*seq[:t], symbol]) for symbol in _ALPHABET])
        _require(
            all(_close(bits[:t], whole[:t]) for bits in endings)
            and _close(endings[seq[t]], whole[: t + 1]),
            f"what observe gives up to position {t} depends on later symbols",
        )
        total = np.exp2(-endings[:, t]).sum()
        _require(
            _close(total, 1),
            f"the probabilities that observe gives the symbols at position {t} sum to {total:.6g}, "
            "not 1: does it learn a symbol before scoring it?",
        )


def _check_cuts(make_model: Factory, load: Loader | None) -> None:
    seq, whole = _test(), make_model()
    bits = _observe(whole, seq)
    for how in ("observe", "partial_fit", "save and load"):
        model, when = make_model(), f"when the stream is cut into calls with {how}"
        for call, (start, stop) in enumerate(pairwise(_CUTS)):
            if call % 2 and how == "partial_fit":
                _require(
                    model.partial_fit(seq[start:stop]) is model, f"{how} must return the model"
                )
                continue
            if call % 2 and how == "save and load":
                model = _reloaded(model, load)
            same = _close(_observe(model, seq[start:stop]), bits[start:stop])
            _require(same, f"surprisals differ {when}")
        _check_alike(whole, model, when)
