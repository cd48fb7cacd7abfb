"""The .pth files of the DPA, Finite Aggregation and Run-Off research code: a dict of tensors."""

import pickle
import warnings
import zipfile
from pathlib import Path
from typing import Any

from fastcert.files.limits import MAX_BYTES


def read_pth(path: Path) -> dict[str, Any]:
    """Load tensors and plain values only, onto the CPU. A bare tensor comes back under the key `arr_0`."""
    try:
        import torch
    except ImportError as error:
        raise ValueError("reading a PyTorch file needs PyTorch: pip install torch") from error

    zipped = zipfile.is_zipfile(path)
    try:
        if zipped:
            with zipfile.ZipFile(path) as archive:
                entries = archive.infolist()
            if sum(entry.file_size for entry in entries) > MAX_BYTES:
                raise ValueError(f"its tensors are past the limit of {MAX_BYTES >> 30} GiB")
            # Mapping would take compressed bytes for numbers.
            zipped = all(entry.compress_type == zipfile.ZIP_STORED for entry in entries)
        with warnings.catch_warnings(action="ignore"):
            content = torch.load(path, map_location="cpu", weights_only=True, mmap=zipped)
    except pickle.UnpicklingError as error:
        raise ValueError(
            "it is damaged, or holds objects other than tensors, which are never loaded"
        ) from error
    except Exception as error:  # PyTorch reports damage through almost any type of exception.
        cause = str(error).partition("\n")[0].partition(". ")[0] or type(error).__name__
        raise ValueError(f"it is not a readable PyTorch file ({cause})") from error

    content = content if isinstance(content, dict) else {"arr_0": content}
    for key, value in content.items():
        if (
            torch.is_tensor(value)
            and value.layout == torch.strided
            and value.nbytes > value.untyped_storage().nbytes()
        ):
            raise ValueError(f"{key!r} claims shape {tuple(value.shape)}, more than the file holds")
    return content
