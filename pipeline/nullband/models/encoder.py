"""A sentence encoder in ONNX, which turns a text into numbers that carry its meaning."""

import hashlib
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nullband.core.errors import UNANSWERED, NullbandError, require
from nullband.study.models import DEFAULT_ENCODER

_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_PINNED = {
    "onnx/model.onnx": "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
    "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
}
_TOKENS, _REMEMBERED = 256, 50_000
FETCH = f"hf download {DEFAULT_ENCODER} {' '.join(_PINNED)} --revision {_REVISION}"


class Encoder:
    """`hashes` name its two files. Each text goes alone, so that no other text can sway it."""

    def __init__(self, source: str, network: Path, tokenizer: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        self.source, self.hashes = source, [_sha256(network), _sha256(tokenizer)]
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # The same numbers on any number of cores.
        try:
            self._network = onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
            words = Tokenizer.from_file(str(tokenizer))
        except Exception:  # Neither library has an error class of its own.
            raise NullbandError(f"{source} does not hold a readable ONNX encoder.") from None
        words.padding, words.truncation = None, Truncation(max_length=_TOKENS)
        self._tokenizer = words.compile()
        self._known: dict[str, NDArray[np.float32]] = {}

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """A row of length one for each text: the mean over its first 256 tokens."""
        if len(self._known) > _REMEMBERED:
            self._known.clear()
        self._known |= {text: self._one(text) for text in set(texts) - self._known.keys()}
        return np.array([self._known[text] for text in texts])

    def _one(self, text: str) -> NDArray[np.float32]:
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        given = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        wanted = {own.name: given[own.name] for own in self._network.get_inputs()}
        mean = self._network.run(None, wanted)[0][0].mean(axis=0)
        return np.asarray(mean / np.linalg.norm(mean), dtype=np.float32)


def is_at_hand(source: str) -> bool:
    """Whether it can be opened without a download."""
    if source != DEFAULT_ENCODER or not find_spec("huggingface_hub"):
        return True
    from huggingface_hub import try_to_load_from_cache

    held = (try_to_load_from_cache(source, file, revision=_REVISION) for file in _PINNED)
    return all(isinstance(path, str) for path in held)


@cache
def open_encoder(source: str, folder: Path, *, download: bool = False) -> Encoder:
    """`source` is the default encoder's name, or a path from `folder`."""
    require(
        all(map(find_spec, ("huggingface_hub", "onnxruntime", "tokenizers"))),
        "features = \"embeddings\" needs an extra: pip install 'nullband[embeddings]'",
    )
    if source != DEFAULT_ENCODER:
        held = folder / Path(source).expanduser()
        network = held / "onnx/model.onnx" if (held / "onnx").is_dir() else held / "model.onnx"
        for path in (network, held / "tokenizer.json"):
            require(path.is_file(), f"encoder names a folder, and {path} does not exist.")
        return Encoder(source, network, held / "tokenizer.json")
    require(
        download or is_at_hand(source), f"The encoder is not on this machine. Fetch it: {FETCH}"
    )
    encoder = Encoder(source, *map(_fetched, _PINNED))
    require(
        encoder.hashes == list(_PINNED.values()),
        f"The encoder's files are not those that are pinned. Fetch them: {FETCH} --force-download",
    )
    return encoder


def _fetched(file: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(DEFAULT_ENCODER, file, revision=_REVISION))
    except Exception as error:  # Its HTTP client's errors come through as they are.
        raise NullbandError(
            f"{DEFAULT_ENCODER} could not be downloaded ({type(error).__name__}). Try again, or "
            "set encoder to a folder that holds model.onnx and tokenizer.json.",
            UNANSWERED,
        ) from None


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
