"""A model's files and their revision, from the Hugging Face Hub or a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any, NamedTuple

from huggingface_hub import snapshot_download
from huggingface_hub.utils import filter_repo_objects, tqdm

# Settings, vocabularies and safetensors: neither code nor pickles, nor copies for other runtimes.
_WANTED = ["*.json", "*.txt", "*.model", "model.safetensors", "model-*.safetensors", "*/model.safetensors"]
_UNWANTED = [".*", "onnx/*", "openvino/*", "coreml/*"]
_SNAPSHOTS: dict[tuple[str, str | None], Path] = {}


class ModelFiles(NamedTuple):
    name: str
    revision: str
    folder: Path


def locate(model: str, revision: str | None) -> ModelFiles:
    """Find a model, and download what is missing. A commit that is already there needs no network."""
    if not (folder := Path(model).expanduser()).is_dir():
        with explaining(model, "it is no folder, and the Hugging Face Hub did not give it: "):
            folder = _snapshot(model, revision)
        return ModelFiles(model, folder.name, folder)
    folder = folder.resolve()
    if not (folder / "config.json").exists():
        raise ValueError(f"the folder {model} holds no Hugging Face model: it has no config.json")
    names = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    digest = sha256()
    for name in filter_repo_objects(names, allow_patterns=_WANTED, ignore_patterns=_UNWANTED):
        status = (folder / name).stat()
        digest.update(name.encode() + _digest(folder / name, status.st_size, status.st_ctime_ns))
    if revision not in (None, digest.hexdigest()):
        raise ValueError(f"the files of the encoder {model} have changed since revision {revision}")
    return ModelFiles(str(folder), digest.hexdigest(), folder)


@contextmanager
def explaining(model: str, cause: str = "") -> Iterator[None]:
    """The libraries raise errors of many types, and many lines, for a model that they cannot load."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        reason = " ".join(str(error).split())[:300] or type(error).__name__
        raise ValueError(f"the encoder {model} cannot be loaded: {cause}{reason}") from error


def _snapshot(model: str, revision: str | None) -> Path:
    if (model, revision) not in _SNAPSHOTS:
        folder = Path(
            snapshot_download(
                model,
                revision=revision,
                tqdm_class=_IfSlow,
                allow_patterns=_WANTED,
                ignore_patterns=_UNWANTED,
            )
        )
        _SNAPSHOTS[model, revision] = _SNAPSHOTS[model, folder.name] = folder
    return _SNAPSHOTS[model, revision]


class _IfSlow(tqdm):
    """A progress bar that stays hidden if there is nothing to download."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options | {"delay": 3})


@cache
def _digest(path: Path, *version: int) -> bytes:
    with path.open("rb") as file:
        return file_digest(file, "sha256").digest()
