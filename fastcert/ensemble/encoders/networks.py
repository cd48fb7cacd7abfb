"""A loaded model, with its own preprocessing and pooling."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import torch
import transformers
from PIL import Image
from torch import Tensor

from fastcert.ensemble.encoders.hub import ModelFiles, explaining
from fastcert.ensemble.encoders.pooling import declared_pooling, settings
from fastcert.ensemble.images import UnreadableError, file_bytes, pixel_digest, read_image

Inputs: TypeAlias = dict[str, np.ndarray]
"""One row's arguments to the model."""

_SAFELY: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}
_LONGEST_TEXT = 512
"""In tokens, for a model that declares no limit."""


class Prepared(NamedTuple):
    inputs: Inputs
    content: bytes
    """A digest of the text or the pixels."""


class Network(ABC):
    """What `batches.encode` needs of a model."""

    chunk: int
    """How many prepared rows to hold at once."""

    def __init__(self, files: ModelFiles, model: Any) -> None:
        self.files = files
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.model = model.to(self.device)

    @abstractmethod
    def digest(self, row: object) -> bytes:
        """A digest of the row as it was given, which is quick to find."""

    @abstractmethod
    def prepare(self, row: object, digest: bytes) -> Prepared: ...

    @abstractmethod
    def slots(self, inputs: Inputs) -> int:
        """The size of every batch of rows of this shape."""

    @abstractmethod
    def probes(self) -> tuple[Inputs, Inputs]:
        """Two different rows of one shape."""

    @abstractmethod
    def _pooled(self, batch: dict[str, Tensor]) -> Tensor: ...

    def __call__(self, rows: Sequence[Inputs]) -> np.ndarray:
        with torch.inference_mode():
            batch = {n: torch.tensor(np.stack([row[n] for row in rows]), device=self.device) for n in rows[0]}
            return torch.nn.functional.normalize(self._pooled(batch).flatten(1)).cpu().numpy()


class TextNetwork(Network):
    chunk = 2**14

    def __init__(self, files: ModelFiles, model: Any) -> None:
        super().__init__(files, model)
        folder, config = files.folder, model.config.get_text_config()
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **_SAFELY)
        if len(tokenizer) <= len(tokenizer.all_special_tokens):
            raise ValueError("it has no tokenizer")
        declared, usage = (
            settings(folder / f"{name}.json")
            for name in ("sentence_bert_config", "config_sentence_transformers")
        )
        own = tokenizer.model_max_length if tokenizer.model_max_length < 10**6 else _LONGEST_TEXT
        limit = min(declared.get("max_seq_length") or own, getattr(config, "max_position_embeddings", own))
        self._paired = hasattr(model, "get_text_features")
        # SigLIP learnt from texts that were padded to the full length, and CLIP is indifferent to that.
        options = {"truncation": True, "max_length": limit, "padding": self._paired and "max_length"}
        tokenizer("", **options)  # The first call stores the options, which threads must not do at once.
        self._tokenize = lambda text: tokenizer(text, **options)
        self._prompt = usage.get("prompts", {}).get(usage.get("default_prompt_name"), "")
        self._lower = declared.get("do_lower_case", False)
        self._pooling = declared_pooling(folder).to(self.device)

    def digest(self, row: object) -> bytes:
        return sha256(self._text(row).encode()).digest()

    def prepare(self, row: object, digest: bytes) -> Prepared:
        text = self._prompt + self._text(row)
        tokens = self._tokenize(text.lower() if self._lower else text)
        if not tokens["input_ids"]:
            raise UnreadableError("no text")
        return Prepared({name: np.array(values) for name, values in tokens.items()}, digest)

    def slots(self, inputs: Inputs) -> int:
        return max(
            1,
            (64 if self.device.type == "cpu" else 2048) // len(inputs["input_ids"]),
        )

    def probes(self) -> tuple[Inputs, Inputs]:
        inputs = self.prepare("a small probe", b"").inputs
        return inputs, {**inputs, "input_ids": np.roll(inputs["input_ids"], 1)}

    def _pooled(self, batch: dict[str, Tensor]) -> Tensor:
        if self._paired:
            return self.model.get_text_features(**batch).pooler_output
        return self._pooling(self.model(**batch).last_hidden_state)

    @staticmethod
    def _text(row: object) -> str:
        if not pd.api.types.is_scalar(row) and row is not None:
            raise UnreadableError(f"{type(row).__name__} is not text")
        text = row.decode(errors="replace") if isinstance(row, bytes) else "" if pd.isna(row) else str(row)
        return text.strip().encode(errors="replace").decode()  # Tokenizers refuse a lone surrogate.


class ImageNetwork(Network):
    def __init__(self, files: ModelFiles, model: Any) -> None:
        super().__init__(files, model)
        self.chunk = 256 if self.device.type == "cpu" else 2048
        # Pillow even where torchvision is installed, so that features do not hang on that.
        self._processor = transformers.AutoImageProcessor.from_pretrained(
            files.folder, backend="pil", **_SAFELY
        )
        self._class_token = any("cls_token" in name for name, _ in model.named_parameters())

    def digest(self, row: object) -> bytes:
        if isinstance(row, str | os.PathLike):
            return _file_digest(file_bytes(row))
        return pixel_digest(read_image(row))

    def prepare(self, row: object, digest: bytes) -> Prepared:
        if isinstance(row, str | os.PathLike) and _file_digest(row := file_bytes(row)) != digest:
            # Its features would be cached as those of another file.
            raise UnreadableError("it changed while it was read")
        image = read_image(row)
        return Prepared(self._inputs(image), pixel_digest(image))

    def slots(self, inputs: Inputs) -> int:
        return 1 if self.device.type == "cpu" else 16

    def probes(self) -> tuple[Inputs, Inputs]:
        one, other = (
            gradient("L").convert("RGB") for gradient in (Image.radial_gradient, Image.linear_gradient)
        )
        return self._inputs(one), self._inputs(other)

    def _inputs(self, image: Image.Image) -> Inputs:
        try:
            return {name: np.asarray(values[0]) for name, values in self._processor(image).items()}
        except ValueError as error:
            raise UnreadableError(str(error)) from error

    def _pooled(self, batch: dict[str, Tensor]) -> Tensor:
        output = getattr(self.model, "get_image_features", self.model)(**batch)
        if getattr(output, "pooler_output", None) is not None:
            return output.pooler_output
        states = output.last_hidden_state
        if states.ndim == 4:
            return states.mean(dim=(2, 3))
        return states[:, 0] if self._class_token else states.mean(dim=1)


@lru_cache(maxsize=2)
def load(files: ModelFiles, reads: str | None) -> Network:
    """Load a model for `images` or `text`; by default for what it reads, and for images if it reads both."""
    with explaining(files.name), _quietly():
        model = _model(files.folder)
        text = model.main_input_name == "input_ids"
        offered = (
            ("images", "text") if hasattr(model, "get_image_features") else ("text" if text else "images",)
        )
        if reads not in (None, *offered):
            raise ValueError(f"it reads {' and '.join(offered)}, not {reads}")
        network = (TextNetwork if (reads or offered[0]) == "text" else ImageNetwork)(files, model)
        network(network.probes()[:1])
        return network


def _model(folder: Path) -> Any:
    if not any(folder.glob("model*.safetensors")):
        raise ValueError("it has no model.safetensors, and pickled weights are never loaded")
    declared = settings(folder / "config.json")
    if "auto_map" in declared and declared.get("model_type") not in transformers.CONFIG_MAPPING:
        raise ValueError("it needs code of its own, which is never run")
    # These would have the library fetch and run a kernel from the Hub, or read weights from another file.
    if named := sorted(declared.keys() & {"quantization_config", "transformers_weights"}):
        raise ValueError(f"its {named[0]} is not supported")
    if '"longrope"' in json.dumps(declared):
        raise ValueError("it rescales its positions in place for each text, so rows could affect each other")
    config = transformers.AutoConfig.from_pretrained(folder, **_SAFELY)
    halved = config.is_encoder_decoder and type(config) in transformers.MODEL_FOR_TEXT_ENCODING_MAPPING
    model, report = (
        transformers.AutoModelForTextEncoding if halved else transformers.AutoModel
    ).from_pretrained(
        folder,
        use_safetensors=True,
        dtype=torch.float32,
        attn_implementation=None,
        output_loading_info=True,
        **_SAFELY,
    )
    # The library fills missing weights at random. A classifier's checkpoint lacks only the pooler.
    for name in sorted(report["missing_keys"]):
        if not name.startswith("pooler."):
            raise ValueError(f"its weights lack {name}")
        model.pooler = None
    return model.eval()


def _file_digest(content: bytes) -> bytes:
    """Marked, so that a file that spells out an image's pixels is not taken for that image."""
    return sha256(content).digest() + b"file"


@contextmanager
def _quietly() -> Iterator[None]:
    """Hide the library's report on weights that are not used, and its progress bar."""
    logging = transformers.logging
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()
